"""Stand-ins for the characters that a format cannot hold. Each is one for one, which keeps every offset."""

import re

_BREAKS = re.compile("[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")
_NOT_IN_XML = re.compile("[\0-\x08\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text)


def xml_safe(text: str) -> str:
    return _NOT_IN_XML.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)
