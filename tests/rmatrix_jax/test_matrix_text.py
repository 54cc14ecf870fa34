import io

import numpy as np
import pytest

from rmatrix_jax.matrix_text import parse_matrix, parse_number, read_matrix

REAL = np.array([[0.5, 0, 0, 0.25], [0, -1.5, 2, 0], [0, 2, -1.5, 0], [0.25, 0, 0, 1]])
COMPLEX = np.array([[0.5, 0, 0, -1j], [0, -1.5, 2 + 0.5j, 0], [0, 2, -1.5, 0], [0.75j, 0, 0, 1]])
CLEAN = "0.5,0,0,0.25\n0,-1.5,2,0\n0,2,-1.5,0\n0.25,0,0,1\n"
ROWS = CLEAN.split()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", " "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n,,,,,\n\n"),
        CLEAN.replace("\n", "  # a row, 1 2 3\n"),
        CLEAN.replace("\n", "; % a row\n"),
        CLEAN.replace("-", "−"),
        CLEAN.replace("0.5", "1/2").replace("-1.5", "-3/2").replace(",", " "),
        GERMAN,
        GERMAN.replace(";", "\t"),
        GERMAN.replace(";", "  "),
        "sep=;\nXYZ chain, run 3;;;\n;;;\n" + GERMAN + ";;;\nSaved in 2024;;;\n",
        "\n".join(",".join(f'"{cell}"' for cell in row.split(";")) for row in GERMAN.split()),
        "XXZ with delta = 0.5\nH =\n\n" + CLEAN,
        "a,b,c,d\n" + CLEAN,
        "0,1,2,3\n" + CLEAN,
        ",0,1,2,3\n" + "".join(f"{n},{row}\n" for n, row in enumerate(ROWS)),
        ",uu,ud,du,dd\n" + "".join(f"state,{row}\n" for row in ROWS),
        "".join(f",,{row}\n" for row in ROWS),
        "".join(f"[{row}],\n" for row in ROWS),
        "H = [" + "; ".join(ROWS).replace(",", " ") + "];",
        "H = [\n" + CLEAN + "]",
        "# Python\nH = np.array([\n" + "".join(f"    [{row}],\n" for row in ROWS) + "])\n",
        "(* Made\nby {{hand}} *)\nh = {{1/2, 0, 0, 2.5*^-1}, {0, -3/2,\n Sqrt[4], 0},\n"
        "{0, 2.`16, -1.5`, 0}, {1/4, 0, 0, 1}} // MatrixForm",
    ],
)
def test_every_layout_gives_the_clean_matrix(text):
    matrix = parse_matrix(text)
    assert matrix.dtype == float
    np.testing.assert_array_equal(matrix, REAL)


@pytest.mark.parametrize(
    "text",
    [
        "0.5 0 0 -i\n0 -1.5 2+0.5i 0\n0 2 -1.5 0\n0.75i 0 0 1",
        "0.5 0 0 -i\n0 -1.5 2 + 0.5i 0\n0 2 -1.5 0\n3i/4 0 0 1",
        "0,5;0;0;-j\n0;-1,5;2+0,5j;0\n0;2;-1,5;0\n0,75j;0;0;1",
        "{{1/2, 0, 0, -I}, {0, -3/2, 2 + I/2, 0}, {0, 2, -3/2, 0}, {(3 I)/4, 0, 0, 1}}",
        "Matrix([[1/2, 0, 0, -I], [0, -3/2, 2 + I/2, 0], [0, 2, -3/2, 0], [3*I/4, 0, 0, 1]])",
    ],
)
def test_complex_entries(text):
    np.testing.assert_array_equal(parse_matrix(text), COMPLEX)


def saved(matrix, **options):
    file = io.StringIO()
    np.savetxt(file, matrix, **options)
    return file.getvalue()


@pytest.mark.parametrize("matrix", [REAL, COMPLEX, np.kron(COMPLEX, REAL), -1e-9 * COMPLEX])
@pytest.mark.parametrize(
    "write",
    [
        str,
        repr,
        saved,
        lambda matrix: saved(matrix, delimiter=",", header="two\nlines"),
        lambda matrix: str(matrix.tolist()),
        lambda matrix: str([list(row) for row in matrix]),
    ],
)
def test_what_numpy_writes(matrix, write):
    np.testing.assert_allclose(parse_matrix(write(matrix)), matrix, rtol=1e-15, atol=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no matrix"),
        ("only words here\n", "no matrix"),
        (CLEAN.replace("0,2,-1.5,0", "0,2,-1.5"), "Line 3 has 3 entries"),
        (CLEAN.replace("0,2,-1.5", "0,,-1.5"), "Line 3, entry 2 is empty"),
        (CLEAN.replace("-1.5,2", "delta,2"), "Line 2, entry 2: 'delta' is not a number"),
        (CLEAN.replace("0.5,0,0,0.25", "a,0,0,b"), "Line 1, entry 1: 'a' is not a number"),
        (CLEAN.replace("0,0,1", "0,0,nan"), "Line 4, entry 4: 'nan' is not a finite"),
        (CLEAN.replace("0,0,1", "0,0,100%"), "Line 4, entry 4"),
        (CLEAN.replace("0,0,1", "0,0,1/0"), "not a finite"),
        (CLEAN.replace("0,0,1", "0,0,1 1/2"), "Line 4, entry 4"),
        (CLEAN.replace("0,0,1", "0,0,1/2i"), "Line 4, entry 4: '1/2i' is ambiguous"),
        (CLEAN.replace("0.5", "01/02/2024"), "Line 1, entry 1: .* date"),
        (CLEAN.replace("-1.5", "(1.5)"), "Line 2, entry 2: .* negative"),
        (CLEAN.replace("0.5", "#DIV/0!"), "Line 1, entry 1: '#DIV/0!'"),
        (CLEAN + CLEAN, "8 rows of 4"),
        ("4 4\n" + CLEAN.replace(",", " "), "Line 1 has 2 entries"),
        (GERMAN.replace("2;0", "1.250;0"), "Line 1: '0,5' has a comma, but '1.250' on line 2"),
        ("1\t1,250\n0\t1", "Line 1: .* decimals or thousands"),
        ("1/2 {{1, 0}, {0, 1}}", "Line 1: '1/2' stands beside"),
        ("H = 2 * np.array([[1, 0], [0, 1]])", "stands beside"),
        ("np.array([[1, 2],\n[0, 1]]).T", "Line 2: .* stands beside"),
        ("{{1, 0}, {0, 1}}\n / 4", "Line 2: '/ 4' stands beside"),
        ("H = 2 *\n{{1, 0}, {0, 1}}", "stands beside"),
        ("Transpose[\n{{1, 2}, {0, 1}}\n]", "stands beside"),
        ("{{1, 0}, 2 {0, 1}}", "outside the rows"),
        ("[[1, 0],\n[0, 1]", "Line 1: a bracket is never closed"),
        ("[[1, 0], [0, 1]]\n[[1, 0], [0, 1]]", "Line 2 starts a second matrix"),
    ],
)
def test_doubtful_text_is_refused_with_its_line(text, message):
    with pytest.raises(ValueError, match=message):
        parse_matrix(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.0D-3", 1e-3),
        ("(1+-2j)", 1 - 2j),
        ("1/2 I", 0.5j),
        ("-2^2", -4),
        ("1/Sqrt[2]", 0.5**0.5),
        ("sqrt(-4)", 2j),
        ("cos(2π/3)", -0.5),
        ("0.5 - 1.0im", 0.5 - 1j),
    ],
)
def test_numbers(text, value):
    assert parse_number(text) == pytest.approx(value, abs=1e-15)


@pytest.mark.parametrize("text", ["print(1)", "().__class__", "9^9^9^9", "1e999", "(" * 300, "1 2"])
def test_only_finite_arithmetic_is_a_number(text, capsys):
    with pytest.raises(ValueError, match="is not a"):
        parse_number(text)
    assert not capsys.readouterr().out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("title", ["", "Chaîne XYZ\r\n"])
def test_encodings(tmp_path, encoding, title):
    (tmp_path / "h.csv").write_bytes((title + GERMAN).encode(encoding))
    np.testing.assert_array_equal(read_matrix(tmp_path / "h.csv"), REAL)


def test_npy_files(tmp_path):
    path = tmp_path / "h.npy"
    np.save(path, COMPLEX)
    np.testing.assert_array_equal(read_matrix(path), COMPLEX)
    (tmp_path / "h.xlsx").write_bytes(path.read_bytes())
    with pytest.raises(ValueError, match=r"h\.xlsx: This is not text"):
        read_matrix(tmp_path / "h.xlsx")
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(ValueError, match=r"h\.npy: This is not a whole"):
        read_matrix(path)
    np.save(path, COMPLEX.astype(object))
    with pytest.raises(ValueError, match="file of numbers"):
        read_matrix(path)
