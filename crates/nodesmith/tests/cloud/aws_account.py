"""Serves moto on loopback with an account for the example pools, and reads it back with boto3.

Prints the port and the account's ids as one line of JSON. Then each line of input is a call such as
["ec2", "describe_instances", {}], and is answered with one line.
"""

from __future__ import annotations

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Any

import boto3
from moto import settings
from moto.ec2.models import ec2_backends
from moto.server import ThreadedMotoServer

logging.disable(logging.INFO)
server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
server.start()
PORT = server.get_host_and_port()[1]
session = boto3.Session("setup", "setup", region_name="us-west-2")


def client(service: str) -> Any:
    return session.client(service, endpoint_url=f"http://127.0.0.1:{PORT}")


def discovered(kind: str) -> list[dict[str, Any]]:
    return [{"ResourceType": kind, "Tags": [{"Key": "karpenter.sh/discovery", "Value": "shop"}]}]


ec2, iam = client("ec2"), client("iam")
vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
subnets = [
    ec2.create_subnet(
        VpcId=vpc,
        CidrBlock=f"10.0.{index}.0/24",
        AvailabilityZone=f"us-west-2{zone}",
        TagSpecifications=discovered("subnet"),
    )["Subnet"]["SubnetId"]
    for index, zone in enumerate("abc")
]
group = ec2.create_security_group(
    GroupName="nodes", Description="-", VpcId=vpc, TagSpecifications=discovered("security-group")
)["GroupId"]
images = [ec2.register_image(Name=f"node-{n}")["ImageId"] for n in range(3)]
# moto's API sets neither of these.
for index, architecture in enumerate(["x86_64", "x86_64", "arm64"]):
    image = ec2_backends["123456789012"]["us-west-2"].amis[images[index]]
    image.architecture, image.creation_date = architecture, datetime(2026, 1, index + 1, tzinfo=UTC)
client("ssm").put_parameter(Name="/shop/image", Value=images[0], Type="String")
role = iam.create_role(RoleName="shop-node", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
iam.create_instance_profile(InstanceProfileName="shop-nodes")
iam.add_role_to_instance_profile(InstanceProfileName="shop-nodes", RoleName="shop-node")
client("eks").create_cluster(
    name="shop",
    version="1.34",
    roleArn=role,
    resourcesVpcConfig={"subnetIds": subnets},
    kubernetesNetworkConfig={"serviceIpv4Cidr": "172.20.0.0/16"},
)
iam.create_user(UserName="operator")
policy = {"Version": "2012-10-17", "Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}
iam.put_user_policy(UserName="operator", PolicyName="all", PolicyDocument=json.dumps(policy))
key = iam.create_access_key(UserName="operator")["AccessKey"]
session = boto3.Session(key["AccessKeyId"], key["SecretAccessKey"], region_name="us-west-2")
# From here on, moto checks each request's signature.
settings.INITIAL_NO_AUTH_ACTION_COUNT = 0

account = {"port": PORT, "subnets": subnets, "group": group, "images": images, "key": key}
print(json.dumps(account, default=str), flush=True)
for line in sys.stdin:
    service, method, parameters = json.loads(line)
    print(json.dumps(getattr(client(service), method)(**parameters), default=str), flush=True)
