"""The generator keeps to forms of CSL that Cerebras' own programs or documents show."""

import re

import pytest
from csl_gate import checkout, gate_forms
from support import ROOT

import pyflame_vision.transforms.v2 as T
from pyflame_vision import _csl, cerebras

GATE_FORMS = (ROOT / "tests/data/csl_gate_forms.txt").read_text().splitlines()
TEMPLATES = ROOT / "src/cerebras/templates"

FFT = "benchmarks/fft-1d-2d/fft.csl"
STENCIL = "benchmarks/25-pt-stencil/task.csl"
EXCHANGE = "benchmarks/benchmark-libs/stencil_3d_7pts/wse3/pe.csl"
SPARSE = "benchmarks/spmv-hypersparse/src/hypersparse_spmv/pe.csl"
# Forms outside the gate, each with an official program that has it, and its text there.
IN_OTHER_PROGRAMS = {
    "@fmovs(mem1d_dsd, mem1d_dsd)": (FFT, "@fmovs(Xaux_dsd, X_odd_dsd)"),
    "@fmuls(mem1d_dsd, mem1d_dsd, mem1d_dsd)": (STENCIL, "@fmuls(accDsd, accDsd, vpDsd)"),
    "@fsubs": (FFT, "@fsubs("),
    "@fsubs(mem1d_dsd, mem1d_dsd, mem1d_dsd)": (FFT, "@fsubs(X_odd_dsd, X_even_dsd, Xaux_dsd)"),
    "@fmaxs": (STENCIL, "@fmaxs("),
    "@set_dsd_stride": (FFT, "@set_dsd_stride("),
    "@set_dsd_stride(mem1d_dsd)": (FFT, "fDSD = @set_dsd_stride(fDSD, 2)"),
    "@set_dsd_length(fabin_dsd)": (EXCHANGE, "@set_dsd_length(fab_recv_west_wdsd, u16_cur"),
    "@set_dsd_length(fabout_dsd)": (EXCHANGE, "@set_dsd_length(fab_trans_east_wdsd, u16_cur"),
    "global var of fabin_dsd": (EXCHANGE, "var fab_recv_west_wdsd"),
    "global var of fabout_dsd": (EXCHANGE, "var fab_trans_east_wdsd"),
    "fabin_dsd =": (EXCHANGE, "fab_recv_west_wdsd = @set"),
    "fabout_dsd =": (EXCHANGE, "fab_trans_east_wdsd = @set"),
    "run-time !": (SPARSE, "if (!is_tx_north_done)"),
    "run-time f32 -": ("benchmarks/mandelbrot/common.csl", "(x_hi - x_lo)"),
    "run-time f32 /": ("benchmarks/bicgstab/src/kernel_bicgstab.csl", "rho[0] / r0_dot_v[0]"),
    "run-time integer !=": ("benchmarks/gemm-collectives_2d/pe.csl", "if (step != P)"),
    "run-time integer /": ("benchmarks/cholesky/pe.csl", "P_left = iter / Nt"),
    "while": (FFT, "while (subproblems > 1) {"),
}
# Forms that only the language reference shows.
IN_THE_REFERENCE = {
    "@as float to integer",
    "@fabss",
    "@fabss(mem1d_dsd, mem1d_dsd)",
    "@fadds(mem1d_dsd, mem1d_dsd, scalar)",
    "@fmaxs(mem1d_dsd, mem1d_dsd, mem1d_dsd)",
    "@fmaxs(mem1d_dsd, mem1d_dsd, scalar)",
    "@fsubs(mem1d_dsd, scalar, mem1d_dsd)",
    "run-time stride",
}
# The gate has these, but only where the first is void and the second is given a type.
DOUBTFUL = {"if without braces", "run-time if expression of two literals"}


@pytest.fixture(params=["wse2", "wse3"])
def used_forms(request, tmp_path):
    """Those of a generated program, and of its frame around the whole of every template."""
    cerebras.compile(T.GaussianBlur(3), (3, 20, 20), request.param, grid=(2, 2)).save(tmp_path)
    generated = _csl.forms(tmp_path)
    kernels = [path for path in TEMPLATES.glob("*.csl") if path.stem not in ("pe", "layout")]
    text = (TEMPLATES / "pe.csl").read_text().replace("{{DISPATCH}}", "")
    text = text.replace("{{KERNELS}}", "".join(path.read_text() for path in kernels))
    (tmp_path / "pe.csl").write_text(re.sub(r"\{\{\w+_WORDS\}\}", "99", text))
    return generated | _csl.forms(tmp_path)


def test_only_official_forms_are_emitted(used_forms):
    assert used_forms - set(GATE_FORMS) == set(IN_OTHER_PROGRAMS) | IN_THE_REFERENCE


def test_no_doubtful_form_is_emitted(used_forms):
    assert set(GATE_FORMS) >= DOUBTFUL
    assert not used_forms & DOUBTFUL


def test_the_list_of_forms_is_that_of_the_gate():
    assert sorted(gate_forms()) == GATE_FORMS


def test_the_other_programs_have_their_forms():
    for path, text in IN_OTHER_PROGRAMS.values():
        assert text in (checkout() / path).read_text()
