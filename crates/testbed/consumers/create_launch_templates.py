"""Create each launch template under a folder in moto, on loopback, and print its name.

botocore checks a request's shape against EC2's model. It does not check enumerations, so that is
done here from the same model.
"""

import json
import sys
from pathlib import Path
from typing import Any

import boto3
from moto.server import ThreadedMotoServer


def check_enumerations(value: Any, shape: Any) -> None:
    if shape.type_name == "structure":
        for name, member in value.items():
            check_enumerations(member, shape.members[name])
    elif shape.type_name == "list":
        for item in value:
            check_enumerations(item, shape.member)
    elif getattr(shape, "enum", None) and value not in shape.enum:
        sys.exit(f"{value!r} is not a {shape.name}")


server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
server.start()
ec2 = boto3.client(
    "ec2",
    endpoint_url=f"http://127.0.0.1:{server.get_host_and_port()[1]}",
    region_name="us-west-2",
    aws_access_key_id="test",
    aws_secret_access_key="test",
)
operation = ec2.meta.service_model.operation_model("CreateLaunchTemplate")
for path in sorted(Path(sys.argv[1]).rglob("*.launch-template.json")):
    request = json.loads(path.read_text())
    name = ec2.create_launch_template(**request)["LaunchTemplate"]["LaunchTemplateName"]
    check_enumerations(request, operation.input_shape)
    (version,) = ec2.describe_launch_template_versions(LaunchTemplateName=name)[
        "LaunchTemplateVersions"
    ]
    if version["LaunchTemplateData"]["UserData"] != request["LaunchTemplateData"]["UserData"]:
        sys.exit(f"{name}: the user data did not come back unchanged")
    print(name)
server.stop()
