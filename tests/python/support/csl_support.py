"""Small CSL programs of our own, on a row of PEs that each export the array `a` and `go()`."""

import numpy as np

from pyflame_vision import _core

WORDS = 16
LAYOUT = """
const memcpy = @import_module("<memcpy/get_params>", .{{ .width = {width}, .height = 1 }});
layout {{
  @set_rectangle({width}, 1);
  for (@range(i16, {width})) |x| {{
    @set_tile_code(x, 0, "pe.csl", .{{ .memcpy_params = memcpy.get_params(x), .column = x }});
  }}
  {routes}
  @export_name("a", [*]f32, true);
  @export_name("go", fn() void);
}}
"""
# The body of go() is on line 2, and the declarations are on line 1.
PE = """param memcpy_params; param column: i16; var a: [16]f32; const all = {all}; {declarations}
fn go() void {{ {body} {done} }}
const sys = @import_module("<memcpy/memcpy>", memcpy_params);
var a_ptr: [*]f32 = &a;
comptime {{ @export_symbol(a_ptr, "a"); @export_symbol(go); }}
"""
DONE = "sys.unblock_cmd_stream();"


def write(folder, body="", declarations="", *, width=1, routes="", done=DONE):
    whole = "@get_dsd(mem1d_dsd, .{ .base_address = &a, .extent = 16 })"
    (folder / "layout.csl").write_text(LAYOUT.format(width=width, routes=routes))
    (folder / "pe.csl").write_text(
        PE.format(all=whole, declarations=declarations.replace("\n", " "), body=body, done=done)
    )


def compile_folder(folder, arch="wse3", fabric=(757, 996)):
    return _core.compile_csl(str(folder / "layout.csl"), arch, fabric, (4, 1), {})


def run(program, values=(), *, width=1, seed=0, starve=False, step_limit=None):
    """Each PE's `a` after a launch, given its first values."""
    machine = _core.start_csl(program, seed, starve, step_limit)
    words = np.zeros((width, WORDS), np.float32)
    words[:, : np.shape(values)[-1]] = values
    region = (0, 0, width, 1)
    machine.copy_in("a", region, words.view(np.uint32).ravel(), 32)
    machine.launch("go", [])
    machine.stop()
    machine.copy_out("a", region, words.view(np.uint32).ravel(), 32)
    return words
