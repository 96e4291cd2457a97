"""For each line of base64 user data, print the parts that cloud-init finds in it as JSON."""

import base64
import json
import sys
from email.message import Message

from cloudinit import helpers, safeyaml, user_data, util
from cloudinit.config import schema

SCHEMA = schema.get_schema()


def describe(part: Message) -> dict[str, object]:
    content_type = part.get_content_type()
    text = util.decode_binary(util.fully_decoded_payload(part))
    is_yaml = content_type in ("text/cloud-config", "application/node.eks.aws")
    document = safeyaml.load(text) if is_yaml else None
    if content_type == "text/cloud-config":
        schema.validate_cloudconfig_schema(document, SCHEMA, strict=True)
        # The schema accepts any top-level key, so a misspelt module would pass it.
        unknown = set(document or {}) - {"bootcmd", "runcmd", "write_files"}
        if unknown:
            sys.exit(f"unexpected modules: {unknown}")
    return {"content_type": content_type, "text": text, "document": document}


for line in sys.stdin:
    message = user_data.UserDataProcessor(helpers.Paths({})).process(base64.b64decode(line))
    print(json.dumps([describe(part) for part in message.walk() if not part.is_multipart()]))
