"""Read [type, body] pairs, and print for each what Microsoft's models would not carry.

The models keep keys that they do not know, so each key is held to its declared attribute.
"""

import enum
import json
import sys
import typing
from collections.abc import Iterator
from typing import Any

from azure.mgmt.compute import models as compute
from azure.mgmt.network import models as network

MODELS = {
    "Microsoft.Compute/virtualMachines": (compute, "VirtualMachine"),
    "Microsoft.Compute/virtualMachines/extensions": (compute, "VirtualMachineExtension"),
    "Microsoft.Network/networkInterfaces": (network, "NetworkInterface"),
}
# These grow faster than the models' lists of them.
OPEN_ENUMS = {"VirtualMachineSizeTypes"}


def declared(model: type, attribute: str, package: Any) -> Any:
    """The type of an attribute, whose annotation names other models by string."""
    owner = next(
        base for base in model.__mro__ if attribute in getattr(base, "__annotations__", {})
    )
    holder = type("Holder", (), {"__annotations__": {attribute: owner.__annotations__[attribute]}})
    return typing.get_type_hints(holder, {"_models": package})[attribute]


def faults(path: str, value: Any, kind: Any, package: Any) -> Iterator[str]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any:
        return
    if origin is typing.Union:
        closed = [a for a in arguments if isinstance(a, enum.EnumMeta)]
        closed = [a for a in closed if a.__name__ not in OPEN_ENUMS]
        yield from faults(path, value, (closed or arguments)[0], package)
    elif origin is list and isinstance(value, list):
        for index, item in enumerate(value):
            yield from faults(f"{path}[{index}]", item, arguments[0], package)
    elif origin is dict and isinstance(value, dict):
        for key, item in value.items():
            yield from faults(f"{path}.{key}", item, arguments[1], package)
    elif isinstance(kind, enum.EnumMeta):
        members: list[Any] = list(kind)
        if value not in [member.value for member in members]:
            yield f"{path}: not one of {kind.__name__}"
    elif hasattr(kind, "as_dict") and isinstance(value, dict):
        sent = kind(value).as_dict(exclude_readonly=True)
        attributes = {field._rest_name: name for name, field in kind._attr_to_rest_field.items()}
        for key, item in value.items():
            if key in attributes and key in sent:
                inner = declared(kind, attributes[key], package)
                yield from faults(f"{path}.{key}", item, inner, package)
            else:
                yield f"{path}.{key}: dropped"
    elif type(value) is not kind and (type(value), kind) != (int, float):
        yield f"{path}: not {kind}"


def judge(resource_type: str, body: Any) -> list[str]:
    package, name = MODELS[resource_type]
    return list(faults(name, body, getattr(package, name), package))


print(json.dumps([judge(*pair) for pair in json.load(sys.stdin)]))
