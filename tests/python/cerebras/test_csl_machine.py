"""The CSL interpreter's fabric, tasks, schedules and command stream."""

import re

import numpy as np
import pytest
from csl_support import compile_folder, run, write

from pyflame_vision import ValidationError, _core

# Two PEs. Each sends on the colour of its column, and receives on the other.
ROUTES = """
@set_color_config(0, 0, @get_color(0), .{ .routes = .{ .rx = .{RAMP}, .tx = .{EAST} } });
@set_color_config(1, 0, @get_color(0), .{ .routes = .{ .rx = .{WEST}, .tx = .{RAMP} } });
@set_color_config(1, 0, @get_color(1), .{ .routes = .{ .rx = .{RAMP}, .tx = .{WEST} } });
@set_color_config(0, 0, @get_color(1), .{ .routes = .{ .rx = .{EAST}, .tx = .{RAMP} } });
"""
LINK = """
const own = @get_color(column);
const oq = @get_output_queue(2);
const iq = @get_input_queue(3);
const out = @get_dsd(fabout_dsd, if (@is_arch("wse3")) .{ .extent = 16, .output_queue = oq }
  else .{ .extent = 16, .output_queue = oq, .fabric_color = own });
const in = @get_dsd(fabin_dsd, .{ .extent = 16, .input_queue = iq });
var b: [16]f32;
const spare = @get_dsd(mem1d_dsd, .{ .base_address = &b, .extent = 16 });
comptime {
  @initialize_queue(oq, if (@is_arch("wse3")) .{ .color = own } else .{});
  @initialize_queue(iq, .{ .color = @get_color(1 - column) });
}
"""
SEND = "@fmovs(spare, all); @fmovs(out, spare, .{ .async = true });"
RECEIVE = "@fadds(all, all, in);"
VALUES = np.arange(32).reshape(2, 16)


def run_pair(folder, body, arch="wse3", routes=ROUTES, link=LINK, **schedule):
    write(folder, body, link, width=2, routes=routes)
    return run(compile_folder(folder, arch), VALUES, width=2, **schedule)


@pytest.mark.parametrize("arch", ["wse2", "wse3"])
@pytest.mark.parametrize("starve", [False, True])
def test_exchange(tmp_path, arch, starve):
    for seed in range(10):
        result = run_pair(tmp_path, SEND + RECEIVE, arch, seed=seed, starve=starve)
        assert (result == VALUES.sum(0)).all()


def test_counters(tmp_path):
    work = "@fmacs(all, all, all, 2.0); a[0] = a[1] * a[2] + 1.0;"
    write(tmp_path, SEND + RECEIVE + work, LINK, width=2, routes=ROUTES)
    machine = _core.start_csl(compile_folder(tmp_path), 0, False)
    machine.launch("go", [])
    machine.stop()
    scalar, vector, starts, wavelets = machine.counters()
    assert (scalar, vector, starts, wavelets) == (2, 4 * 16, 4, 16)


@pytest.mark.parametrize(("arch", "unsent"), [("wse2", 4), ("wse3", 2)])
def test_queues_are_finite(tmp_path, arch, unsent):
    with pytest.raises(ValidationError, match="deadlock on 2 of 2 PEs") as caught:
        run_pair(tmp_path, "@fmovs(out, all);" + RECEIVE, arch)
    for x in (0, 1):
        wait = f"PE ({x}, 0): the @fmovs at pe.csl:2 waits to send {unsent} more on colour {x}"
        assert wait in str(caught.value)


@pytest.mark.parametrize(
    ("body", "error"),
    [
        (RECEIVE, "waits to receive 16 more on colour 1 in input queue 3"),
        ("@fmovs(@set_dsd_length(out, 2), 1.0);", "2 wavelets on colour 0, sent at pe.csl:2, are"),
        ("return;", "unblock_cmd_stream() has not been called since the launch of 'go'"),
        (SEND + SEND, "output queue 2 is still in use by the @fmovs at pe.csl:2"),
        ("@fmovs(all, in, .{ .async = true });" + RECEIVE, "input queue 3 is still in use"),
        (
            SEND + "@fmovs(all, in, .{ .async = true, .ut_id = @get_ut_id(2) });",
            "microthread 2 is still in use",
        ),
    ],
)
def test_faults_on_the_fabric(tmp_path, body, error):
    with pytest.raises(ValidationError, match=re.escape(error)):
        run_pair(tmp_path, body)


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        (
            ".rx = .{WEST}",
            ".rx = .{NORTH}",
            "PE (1, 0): a wavelet arrives on colour 0, which has no",
        ),
        (
            ".tx = .{EAST}",
            ".tx = .{SOUTH}",
            "PE (0, 0): a wavelet on colour 0 leaves the rectangle",
        ),
        ("0, 0, @get_color(0)", "0, 0, @get_color(5)", "colour 0 has no route from RAMP"),
        ("0, 0, @get_color(1)", "0, 0, @get_color(0)", "colour 0 already has a route"),
        ("@get_color(1 - column)", "@get_color(7)", "which has no input queue"),
        ("@initialize_queue(oq", "if (false) @initialize_queue(oq", "queue 2 is not initialized"),
        ("@initialize_queue(iq", "if (false) @initialize_queue(iq", "queue 3 is not initialized"),
        ("@get_input_queue(3)", "@get_input_queue(2)", "microthread 2 is still in use"),
    ],
)
def test_broken_wiring(tmp_path, old, new, error):
    body = SEND + "@fmovs(all, in, .{ .async = true });"
    with pytest.raises(ValidationError, match=re.escape(error)):
        run_pair(tmp_path, body, routes=ROUTES.replace(old, new), link=LINK.replace(old, new))


@pytest.mark.parametrize("arch", ["wse2", "wse3"])
def test_a_data_task_runs_once_for_each_wavelet(tmp_path, arch):
    task = """var n: i16 = 0; task got(x: f32) void { a[n] = x; n += 1; }
    const id = @get_data_task_id(if (@is_arch("wse3")) iq else @get_color(1 - column));
    comptime { @bind_data_task(got, id); @block(id); }"""
    assert (
        run_pair(tmp_path, SEND + "@unblock(id);", arch, link=LINK + task) == VALUES[::-1]
    ).all()
    with pytest.raises(ValidationError, match="in use by the data task 'got'"):
        run_pair(tmp_path, RECEIVE, arch, link=LINK + task)


TASKS = """const one = @get_local_task_id(8); const two = @get_local_task_id(9);
task first() void { %s } task second() void { %s }
comptime { @bind_local_task(first, one); @bind_local_task(second, two); }"""
BOTH = "@activate(one); @activate(two);"


@pytest.mark.parametrize("starve", [False, True])
def test_the_seed_picks_the_order(tmp_path, starve):
    write(tmp_path, BOTH + BOTH, TASKS % ("a[0] = a[0] * 10.0 + 1.0;", "a[0] = a[0] * 10.0 + 2.0;"))
    program = compile_folder(tmp_path)
    orders = [[run(program, seed=seed, starve=starve)[0, 0] for seed in range(20)] for _ in "ab"]
    assert orders[0] == orders[1]
    assert set(orders[0]) == {12, 21}


def test_only_a_starving_order_keeps_a_task_waiting(tmp_path):
    write(tmp_path, BOTH, TASKS % ("a[0] += 1.0; if (a[0] < 50.0) @activate(one);", "a[1] = a[0];"))
    program = compile_folder(tmp_path)
    assert {run(program, seed=seed)[0, 1] for seed in range(20)} == {0, 1}
    assert {run(program, seed=seed, starve=True)[0, 1] for seed in range(20)} == {0, 50}


def test_a_task_that_activates_itself_for_ever_ends(tmp_path):
    write(tmp_path, BOTH, TASKS % ("@activate(one);", ""))
    with pytest.raises(ValidationError, match="may loop for ever"):
        run(compile_folder(tmp_path), step_limit=100_000)


@pytest.mark.parametrize(("early", "seen"), [(True, {0, 1}), (False, {1})])
def test_a_copy_waits_for_the_unblock_and_not_for_tasks(tmp_path, early, seen):
    done = "sys.unblock_cmd_stream();"
    tasks = TASKS % ("a[0] = 1.0;" + ("" if early else done), "")
    write(tmp_path, BOTH, tasks, done=done if early else "")
    program = compile_folder(tmp_path)
    found = set()
    for seed in range(20):
        machine, word = _core.start_csl(program, seed, False), np.zeros(1, np.float32)
        machine.launch("go", [])
        machine.copy_out("a", (0, 0, 1, 1), word.view(np.uint32), 32)
        found.add(word[0])
    assert found == seen


@pytest.mark.parametrize(
    ("name", "region", "count", "bits", "error"),
    [
        ("b", (0, 0, 1, 1), 1, 32, "does not export 'b'"),
        ("go", (0, 0, 1, 1), 1, 32, "exports no array 'go'"),
        ("a", (1, 0, 2, 1), 2, 32, "not inside the rectangle of 2x1"),
        ("a", (0, 0, 2, 1), 3, 32, "3 words do not divide"),
        ("a", (0, 0, 1, 1), 17, 32, "17 elements is out of bounds for 'a', which has 16"),
        ("a", (0, 0, 1, 1), 1, 16, "elements of 16 bits"),
    ],
)
def test_bad_copies(tmp_path, name, region, count, bits, error):
    write(tmp_path, width=2)
    machine = _core.start_csl(compile_folder(tmp_path), 0, False)
    with pytest.raises(ValidationError, match=error):
        machine.copy_in(name, region, np.zeros(count, np.uint32), bits)


def test_a_failed_machine_stays_failed(tmp_path):
    write(tmp_path, "@assert(a[0] == 1.0);")
    machine = _core.start_csl(compile_folder(tmp_path), 0, False)
    with pytest.raises(ValidationError, match="takes 0 arguments, not 1"):
        machine.launch("go", [1])
    machine.launch("go", [])
    for _ in range(2):
        with pytest.raises(ValidationError, match="@assert failed"):
            machine.stop()
