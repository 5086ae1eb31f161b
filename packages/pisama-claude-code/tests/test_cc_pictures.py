"""A trace keeps no pictures, and must not take them all for one."""

from support.transcripts import session


def test_screenshots_are_no_repeated_result(tmp_path):
    log = session(tmp_path)
    for number in range(8):
        picture = {"type": "image", "source": {"type": "base64", "data": f"AAA{number}"}}
        log.finish(log.start("mcp__simulator__screenshot"), [picture])
    assert {call.output_text for call in log.trace().calls} == {"[image]"}
    assert log.issues("loop") == []
