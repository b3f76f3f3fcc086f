"""The builtin tools beyond run_shell."""

import base64
import os
import random

import pytest
from support.mcp import Server

PNG = b"\x89PNG\r\n\x1a\n%bIEND\xaeB`\x82"
JPEG = b"\xff\xd8\xff\xe0%b\xff\xd9"


@pytest.fixture
def server(agent, work):
    with Server(agent, "--work", work) as server:
        yield server


def test_write_file_makes_folders_and_says_what_will_not_last(door, work):
    assert door.ask("write_file", path="new/deep/a.txt", content="a").text == "wrote 1 bytes to new/deep/a.txt"
    assert (work / "new/deep/a.txt").read_text() == "a"
    (work / "link").symlink_to("/tmp")
    for path in ("/tmp/a", "link/b/a"):
        assert "gone when this call ends" in door.ask("write_file", path=path, content="a").text


def test_an_image_comes_back_as_one(door, work):
    for kind, form, size in (("png", PNG, 1), ("jpeg", JPEG, 5 << 20)):
        content = form % random.Random(size).randbytes(size)
        (work / "picture").write_bytes(content)
        assert door.ask("read_file", path="picture").images == [(f"image/{kind}", content)]


def test_an_image_of_any_length_is_whole_and_a_bad_one_is_refused(server, work):
    for size in range(4):
        (work / "a").write_bytes(PNG % bytes(size))
        image = server.start("read_file", path="a").result(30)["result"]["content"][1]
        assert image["data"] == base64.b64encode(PNG % bytes(size)).decode()
    for content, cause in ((PNG % bytes(6 << 20), "scale it down"), (PNG[:10], "cut short"),
                           (b"a\nb\xff", "not UTF-8 text at byte 3")):
        (work / "a").write_bytes(content)
        assert cause in server.call("read_file", path="a")


def test_a_range_is_those_lines(server, work):
    rng = random.Random(3)
    for _ in range(80):
        lines = [rng.choice(["", " é", "x\r", "y" * 9000]) + "\n" for _ in range(rng.randrange(9))] + rng.choice([[], ["end"]])
        (work / "a").write_text("".join(lines))
        first = rng.randint(1, 10)
        wanted = {key: value for key, value in (("start_line", first), ("end_line", first + rng.randrange(4)))
                  if rng.random() < 0.8}
        first = wanted.get("start_line", 1)
        expected = "".join(lines[first - 1:wanted.get("end_line")])
        text = server.call("read_file", path="a", **wanted)
        assert text == expected if first <= max(len(lines), 1) else f"has only {len(lines)} line" in text
    assert "before start_line" in server.call("read_file", path="a", start_line=3, end_line=2)


def test_a_range_of_a_file_too_large_to_read_whole(server, work):
    (work / "log").write_bytes(b"x" * (60 << 20) + b"\nlast\n")
    assert "read a range" in server.call("read_file", path="log")
    assert server.call("read_file", path="log", start_line=2.0) == "last\n"


@pytest.mark.parametrize("before, old, new, after", [
    (b"a\nb\nc", "b\n", "", b"a\nc"),
    (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
    (b"a\r\nb\r\n", "a\r\nb", "c", b"c\r\n"),
    (b"a\r\nb\n", "b\n", "c\nd\n", b"a\r\nc\nd\n"),
    (b"\xef\xbb\xbfcaf\xe9\0x", "x", "☃", b"\xef\xbb\xbfcaf\xe9\0\xe2\x98\x83"),
    (b"a\nb\na\n", "a", "x", "at lines 1, 3"), (b"aaa", "aa", "x", "more than once"), (b"", "a", "x", "not found"),
    (b"a", "", "x", "is empty"),
])
def test_edit_file_changes_one_place_or_nothing(server, work, before, old, new, after):
    (work / "a").write_bytes(before)
    text = server.call("edit_file", path="a", old=old, new=new)
    if isinstance(after, str):
        assert after in text and (work / "a").read_bytes() == before
    else:
        assert text.startswith("edited a at line") and (work / "a").read_bytes() == after
    assert os.listdir(work) == ["a"]


def test_edit_file_keeps_links_and_modes_and_loses_nothing_to_a_limit(agent, work, engine):
    (work / "d").mkdir()
    (work / "d" / "real").write_text("old")
    (work / "d" / "real").chmod(0o750)
    (work / "d" / "link").symlink_to("real")
    agent.save(limits={"file": "8k"})
    agent.call("edit_file", {"path": "d/link", "old": "old", "new": "new"}, "--work", work)
    result = agent.call("edit_file", {"path": "d/link", "old": "new", "new": "x" * 9000}, "--work", work, status=1)
    assert "limits.file" in result["notes"][0] and sorted(os.listdir(work / "d")) == ["link", "real"]
    assert (work / "d" / "link").is_symlink() and (work / "d/real").read_text() == "new"
    assert (work / "d" / "real").stat().st_mode & 0o777 == 0o750


def test_run_script_takes_any_script(server, work):
    assert server.call("run_script", script="cat; mkdir b && cd b && echo hi > a; cat a; echo $#") == "hi\n0"
    assert "not found" in server.call("run_script", script="-x")
    data = "☃ $1 '\"\\\n" * 80_000
    assert server.call("run_script", script=f"cat > data <<'END'\n{data}END\necho $#") == "0"
    assert (work / "data").read_text() == data
    assert "limit of 1m" in server.call("run_script", script="#" * (2 << 20))


def test_output_that_comes_a_byte_at_a_time_stays_whole(server):
    code = "import os,time\nfor b in 'é☃𝄞\\n\\nx\\n'.encode(): os.write(1, bytes([b])); time.sleep(0.005)"
    assert server.shell(f'python3 -c "{code}"') == "é☃𝄞\n\nx"


def test_run_script_is_offered_only_where_it_is_listed(project):
    assert project.call("run_script", {"script": "true"}, status=2)["kind"] == "request"
