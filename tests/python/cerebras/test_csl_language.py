"""What the CSL interpreter computes on one PE, and what it refuses."""

import re

import numpy as np
import pytest
from csl_support import compile_folder, run, write
from hypothesis import given
from hypothesis import strategies as st

from pyflame_vision import ValidationError, _core

MIN = "fn least(x: f32, y: f32) f32 { if (x < y) { return x; } return y; }"
NEXT = "var n: i16 = 0; fn next() i16 { n += 1; return n; }"
PAIR = "const pair = @get_dsd(mem1d_dsd, .{ .tensor_access = |i|{2} -> a[2 * i + 1] });"


@pytest.mark.parametrize(
    ("declarations", "body", "expected"),
    [
        ("", "a[0] = (a[0] + 16777216.0) - 16777216.0;", [8]),
        ("", "a[0] = a[0] / a[2];", [np.float32(7) / np.float32(3)]),
        ("", "a[0] = @as(f32, @as(i16, a[1])); a[1] = @as(f32, @as(u32, 2.9));", [-2, 2]),
        ("", "var n = @as(i16, a[0]); a[0] = @as(f32, -n / 2); a[1] = @as(f32, n % 4);", [-3, 3]),
        ("", "var n: u16 = 0; n = n - 1; a[0] = @as(f32, n);", [65535]),
        ("", "var n: u32 = 4000000000; a[0] = if (n > 1) @as(f32, n) else 0.0;", [4e9]),
        ("", "var n: i16 = -1; a[0] = @as(f32, @bitcast(u16, n));", [65535]),
        ("", "var x = a[0]; const y = x; x = 1.0; a[0] = y; a[1] = x;", [7, 1]),
        ("", "var n: i16 = 3; for (@range(i16, n)) |i| { n += 1; a[0] += 1.0; }", [10]),
        ("", "var n: i16 = -3; for (@range(i16, n)) |i| { a[0] = 0.0; }", [7]),
        ("", "var n: i16 = 0; while (n < 4) : (n += 2) { a[n] = 1.0; }", [1, -2.5, 1]),
        ("", "var n: i16 = 99; if (n > 15 or a[n] == 0.0) a[0] = 1.0;", [1]),
        ("", "const nan = a[3] / a[3]; if (!(nan <= 0.0)) a[0] = 1.0;", [1]),
        (
            "",
            "for (@range(i16, 2)) |i| { var t = [1]f32{ 1.0 }; t[0] += 1.0; a[i] = t[0]; }",
            [2, 2],
        ),
        (MIN, "a[0] = least(a[0], a[1]) + least(a[2], least(a[0], 9.0));", [0.5]),
        (MIN, "var x = a[1]; x = least(x, a[0]); a[0] = x;", [-2.5]),
        (NEXT, "a[0] = @as(f32, n + 10 * next() + 100 * next());", [210]),
        (PAIR, "@fmovs(pair, 4.0); @fmacs(all, all, all, 0.5);", [10.5, 6, 4.5, 6]),
        (PAIR, "@fmovs(@set_dsd_base_addr(pair, &a), 1.0);", [1, -2.5, 1, 0]),
        (PAIR, "@fadds(pair, 1.0, @increment_dsd_offset(pair, -1, f32));", [7, 8, 3, 4]),
        ("", "@fsubs(all, 1.0, all); @fabss(all, all);", [6, 3.5, 2, 1]),
        ("", "@fmaxs(all, all, 2.0); @fsubs(all, all, 0.5);", [6.5, 1.5, 2.5, 1.5]),
        (PAIR, "@fmaxs(pair, pair, @set_dsd_stride(pair, -1));", [7, -2.5, 3, 7]),
        (PAIR, "var n: i16 = 1; @fmovs(@set_dsd_stride(pair, @as(i8, n)), 4.0);", [7, 4, 4, 0]),
        (MIN, "@map(least, all, 4.0, all);", [4, -2.5, 3]),
    ],
)
def test_results(tmp_path, declarations, body, expected):
    write(tmp_path, body, declarations)
    result = run(compile_folder(tmp_path), [7, -2.5, 3])
    assert result[0, : len(expected)].tolist() == expected


def combine(parts):
    """Expressions as pairs of CSL and Python."""
    infix = st.tuples(parts, st.sampled_from("+-*/"), parts).map(
        lambda t: tuple(f"({t[0][i]} {t[1]} {t[2][i]})" for i in (0, 1))
    )
    call = st.tuples(parts, parts).map(
        lambda t: tuple(f"least({t[0][i]}, {t[1][i]})" for i in (0, 1))
    )
    choice = st.tuples(parts, st.sampled_from(["<", "<=", ">", "==", "!="]), parts, parts).map(
        lambda t: (
            f"(if ({t[0][0]} {t[1]} {t[2][0]}) {t[3][0]} else {t[0][0]})",
            f"({t[3][1]} if {t[0][1]} {t[1]} {t[2][1]} else {t[0][1]})",
        )
    )
    return infix | call | choice


@given(st.recursive(st.sampled_from([(n, n) for n in ("x", "a[1]", "a[2]", "-x")]), combine))
def test_expressions_agree_with_numpy(tmp_path, expression):
    write(tmp_path, f"var x = a[0]; x = {expression[0]}; a[0] = x;", MIN)
    a = np.float32([0.1, -2.7, 1e5])
    with np.errstate(all="ignore"):
        expected = eval(expression[1], {"a": a, "x": a[0], "least": lambda x, y: x if x < y else y})
    np.testing.assert_equal(run(compile_folder(tmp_path), a)[0, 0], expected)


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("a[0] = 1;", "expected f32, not comptime_int"),
        ("a[0] = a[1] * column;", "'*' needs two numbers of one type, not f32 and i16"),
        ("var n: i32 = column;", "expected i32, not i16"),
        ("var n: i16 = 32768;", "32768 does not fit i16"),
        ("var n = 1;", "'n' cannot be a variable of type comptime_int"),
        ("var n: i16;", "'n' needs a first value"),
        ("const n = if (a[0] < 0.0) 1 else 2;", "a run-time choice between literals needs a type"),
        ("const n = 1 / column;", "1 / 0 divides by zero"),
        ("column = 1;", "'column' is not a var"),
        ("for (@range(i16, 2)) |i| { i = 1; }", "'i' is not a var"),
        ("const t = [1]f32{ 1.0 }; t[0] = 2.0;", "a constant cannot be assigned to"),
        ("var a: f32 = 0.0;", "'a' is already declared"),
        ("var i1: f32 = 0.0;", "'i1' is a name that CSL reserves"),
        ("a[0] = b;", "'b' is not declared"),
        ("a[16] = 0.0;", "the index must be from 0 to 15, not 16"),
        ("if (column) a[0] = 1.0;", "expected bool, not i16"),
        ("go();", "'go' is recursive"),
        ("return 1;", "'go' returns void"),
        ("@as(f32, 1);", "the result, of type f32, is not used"),
        ("a[0] = 1.0", "expected ';', not 'sys'"),
        ("if (a[0] >= 0.0) return;", "'>=' is outside"),
        ("if (true and true) return;", "'and' is outside"),
        ("a[0] -= 1.0;", "'-=' is outside"),
        ("var n: i16 = 0x10;", "the number '0x10' is outside"),
        ("var h: f16 = 0.0;", "'f16' is outside"),
        ("a_ptr[0] = 1.0;", "indexing or pointing to 'a_ptr'"),
        ("@fnegs(all, all);", "@fnegs is outside"),
        ("const d = @set_dsd_stride(all, column);", "expected i8, not i16"),
        ("const d = @set_dsd_stride(all, 128);", "a DSD's stride must be from -128 to 127"),
        ("var n = @as(i8, column);", "'i8' is outside"),
        ("@fmacs(all, all, all, all);", "expected f32, not mem1d_dsd"),
        ("@fmovs(all, all, .{ .async = true });", "only an operation on the fabric"),
        ("const d = @set_dsd_length(all, column);", "expected u16, not i16"),
        ("const d = @get_dsd(mem1d_dsd, .{ .base_address = &a, .stride = 2 });", "'.stride' in"),
        (
            "const d = @get_dsd(mem1d_dsd, .{ .tensor_access = |i|{1} -> a[128 * i] });",
            "a DSD's stride must be from -128 to 127, not 128",
        ),
        (
            "const d = @get_dsd(mem1d_dsd, .{ .tensor_access = |i|{3} -> a[i * i] });",
            "an access pattern must be affine",
        ),
        ("const c = @get_color(22);", "color 22 is reserved"),
        ("const q = @get_input_queue(1);", "input_queue 1 is reserved"),
        ("const t = @get_local_task_id(29);", "local_task_id 29 is reserved"),
        ("const t = @get_local_task_id(7);", "on wse3, local_task_id must be from 8 to 30"),
        ("@activate(@get_local_task_id(9));", "no task is bound to local_task_id 9"),
        ("@set_rectangle(1, 1);", "@set_rectangle belongs in the layout block"),
    ],
)
def test_refused_statements(tmp_path, body, error):
    write(tmp_path, body)
    with pytest.raises(ValidationError, match=re.escape(f"pe.csl:2: {error}")):
        compile_folder(tmp_path)


DOUBLING = "".join(f"fn g{n}() void {{ g{n + 1}(); g{n + 1}(); }}" for n in range(30))
CHAIN = "".join(f"fn g{n}() void {{ g{n + 1}(); }}" for n in range(999))
NESTING = "".join(f"const s{n + 1} = .{{ s{n} }};" for n in range(99))


@pytest.mark.parametrize(
    ("declarations", "error"),
    [
        ("fn unused() void { a[0] = 1; }", "expected f32"),
        ("fn f(x: f32) f32 { if (x < 0.0) return x; }", "'f' can end without returning a value"),
        ("fn f(x: f32) void { x = 1.0; }", "'x' is not a var"),
        ("param p: i16; const q = p;", "param 'p' was never set"),
        ("var n: i16 = 1; const m = n;", "known only at run time"),
        ("var b: [12273]f32;", "data takes 49156 bytes, but its memory has 49152"),
        ("var b: [65536, 65536]f32;", "an array's size must be from 1 to 256"),
        ('const m = @import_module("pe.csl");', "pe.csl imports itself"),
        ('const m = @import_module("../pe.csl");', "not a file in the layout's folder"),
        ('const m = @import_module(".");', "cannot read '.'"),
        ("const n = 4611686018427387904 * 2;", "overflows comptime_int"),
        pytest.param("const n = " + "(" * 9999, "nests more than", id="parentheses"),
        pytest.param("const n = " + "1 + " * 9999 + "1;", "nests more than", id="long sum"),
        pytest.param(f"const s0 = 0; {NESTING}", "structs nest more than", id="structs"),
        pytest.param(CHAIN + "fn g999() void {}", "nests more than", id="calls"),
        pytest.param(DOUBLING + "fn g30() void {}", "more than 50000000 steps", id="inlining"),
        pytest.param(" " * 2**20, "over their limit", id="size"),
    ],
)
def test_refused_declarations(tmp_path, declarations, error):
    write(tmp_path, "", declarations)
    with pytest.raises(ValidationError, match=f"pe.csl.*{re.escape(error)}"):
        compile_folder(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("@set_rectangle(2, 1)", "@set_rectangle(3, 1)", "PE (2, 0) is given no code"),
        ("@set_rectangle(2, 1)", "@set_rectangle(2, 9999)", "the height must be from 1 to 1170"),
        ("@set_rectangle(2, 1)", "@set_rectangle(751, 1)", "757x996 is too small"),
        (".width = 2", ".width = 1", "memcpy's width is 1, but the rectangle's is 2"),
        ("get_params(x)", "get_params(0)", "a PE in column 1 is given get_params(0)"),
        (".column", ".row", "pe.csl has no param 'row'"),
        ("[*]f32", "[*]u32", "'a' is [*]f32, but the layout says [*]u32"),
        ("void);", 'void); @export_name("b", fn() void);', "no PE exports 'b'"),
    ],
)
def test_refused_layouts(tmp_path, old, new, error):
    write(tmp_path, width=2)
    layout = tmp_path / "layout.csl"
    layout.write_text(layout.read_text().replace(old, new))
    with pytest.raises(ValidationError, match=re.escape(error)):
        compile_folder(tmp_path)


def test_total_memory_is_checked_before_it_is_taken(tmp_path):
    write(tmp_path, "", "var b: [12000]f32;")
    (tmp_path / "layout.csl").write_text(
        """const memcpy = @import_module("<memcpy/get_params>", .{ .width = 220, .height = 220 });
        layout {
          @set_rectangle(220, 220);
          for (@range(i16, 220)) |x| { for (@range(i16, 220)) |y| {
            @set_tile_code(x, y, "pe.csl", .{ .memcpy_params = memcpy.get_params(x) });
          } }
          @export_name("a", [*]f32, true);
          @export_name("go", fn() void);
        }"""
    )
    program = compile_folder(tmp_path)
    assert program.data_bytes == 48064
    with pytest.raises(ValidationError, match=r"220x220 PEs need \d+ bytes.*limit is 2147483648"):
        _core.start_csl(program, 0, False)


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("var n: i16 = 16; a[n] = 0.0;", "index 16 is out of bounds for 'a'"),
        ("var n: i16 = -1; a[0] = a[n];", "index -1 is out of bounds for 'a'"),
        ("var n: i16 = 200; n = n * n;", "200 * 200 overflows i16"),
        ("var n: i32 = 2147483647; n += 1;", "2147483647 + 1 overflows i32"),
        ("var n: i16 = -32768; n = n / -1;", "-32768 / -1 overflows i16"),
        ("var n: u16 = 0; n = 1 % n;", "1 % 0 divides by zero"),
        ("var n = @as(i16, a[0] + 32768.0);", "@as: 32768.000000 does not fit i16"),
        ("var n = @as(i32, a[0] / a[0]);", "nan does not fit i32"),
        ("var n: i16 = -1; var m = @as(u16, n);", "@as: -1 does not fit u16"),
        ("@fmovs(@increment_dsd_offset(all, 1, f32), 0.0);", "1 to 16 are out of bounds for 'a'"),
        ("@fmovs(@increment_dsd_offset(all, -1, f32), 0.0);", "-1 to 14 are out of bounds"),
        ("@fmovs(@increment_dsd_offset(all, 1, i16), 0.0);", "starts inside an element"),
        ("@fmovs(all, @set_dsd_length(all, 3));", "DSDs of lengths 16 and 3"),
        ("const t = @zeros([16]f32); @fmovs(@set_dsd_base_addr(all, &t), 1.0);", "constant 't'"),
        ("var t = @zeros([16]i32); @fadds(all, all, @set_dsd_base_addr(all, &t));", "holds i32"),
        ("var n: i16 = 128; const d = @set_dsd_stride(all, @as(i8, n));", "128 does not fit i8"),
        ("@fmovs(@set_dsd_stride(all, 2), 0.0);", "0 to 30 are out of bounds"),
        ("a[3] = a[0] / a[0]; @fmaxs(all, all, 0.0);", "@fmaxs is given a NaN"),
        ("@assert(a[0] == 1.0);", "@assert failed"),
        ("sys.unblock_cmd_stream();", "no launch to answer"),
        ("while (a[0] == 0.0) {}", "may loop for ever"),
    ],
)
def test_faults(tmp_path, body, error):
    write(tmp_path, f"if (column == 1) {{ {body} }}", width=2)
    program = compile_folder(tmp_path)
    with pytest.raises(ValidationError, match=rf"pe.csl:2: PE \(1, 0\): .*{re.escape(error)}"):
        run(program, width=2, step_limit=100_000)


def test_forms_tell_operands_and_times_apart(tmp_path):
    def forms(body):
        write(tmp_path, body)
        return set(compile_folder(tmp_path).forms)

    usual = forms("var n = @as(u16, column / 2); a[0] = @as(f32, n);")
    assert forms("a[0] = a[0] / 2.0;") - usual == {"run-time f32 /"}
    assert forms("var n = @as(i16, a[0]);") - usual == {"@as float to integer"}
    assert forms("var n = column; n = n / 2;") - usual == {"run-time integer /", "integer ="}
    assert "if without braces" in forms("if (a[0] < 0.0) @fmacs(all, all, all, 2.0);")
    assert "if without braces" not in forms("if (a[0] < 0.0) { a[0] = 1.0; } else if (true) {}")
    of_literals = "run-time if expression of two literals"
    assert of_literals in forms("a[0] = if (a[0] < 0.0) 2.0 else -4.0;")
    assert of_literals not in forms("a[0] = if (a[0] < 0.0) 2.0 else a[1];")
    assert forms("@fmovs(all, all);") - forms("@fmovs(all, 0.0);") == {
        "@fmovs(mem1d_dsd, mem1d_dsd)"
    }
