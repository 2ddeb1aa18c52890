"""Serializes the messages on standard input with Confluent's serializers, which register their schemas."""
import base64, importlib, json, sys, sysconfig
from pathlib import Path

import grpc_tools
from confluent_kafka import schema_registry
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import json_format, symbol_database
from grpc_tools import protoc

job = json.load(sys.stdin)
registry = SchemaRegistryClient({"url": job["url"]})
protos = [path.name for path in Path().glob("*.proto")]
if protos:
    includes = [".", Path(grpc_tools.__file__).parent / "_proto", sysconfig.get_path("purelib")]
    if protoc.main(["protoc", *(f"-I{path}" for path in includes), "--python_out=.", *protos]):
        sys.exit(1)
    # The serializer's package has `confluent.types` compiled.
    sys.path += [str(Path(schema_registry.__file__).parent), "."]
    for name in protos:
        importlib.import_module(name.replace(".proto", "_pb2"))


def json_schema(file):
    text = Path(file).read_text()
    others = [path.name for path in Path().glob("*.json") if f'"{path.name}' in text]
    for other in others:
        registry.register_schema(other, json_schema(other))
    return Schema(text, "JSON", [SchemaReference(other, other, 1) for other in others])


def serialize(subject, schema, value, settings={}):
    context = SerializationContext(subject, "value")
    if schema.endswith(".json"):
        return JSONSerializer(json_schema(schema), registry, conf=settings)(json.loads(value), context)
    message = symbol_database.Default().GetSymbol(schema)
    return ProtobufSerializer(message, registry, settings)(json_format.Parse(value, message()), context)


json.dump([base64.b64encode(serialize(**each)).decode() for each in job["messages"]], sys.stdout)
