"""Writes written.json: messages by Confluent's Python serializers, the registry's responses
for their schemas, and the expected row of each in the cube of messages_test.go.

    pip install 'confluent-kafka[avro,protobuf,json]' grpcio-tools
    python write.py
"""
import base64, datetime as dt, decimal, http.server, json, os, pathlib, random, site
import subprocess, sys, tempfile, threading, urllib.parse, uuid

import confluent_kafka
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

os.chdir(pathlib.Path(__file__).parent)
COLUMNS = "n at day price kind id age note weight paid took fee small big".split()
replies, messages = {}, {"avro": [], "protobuf": [], "json": []}
random.seed(1)


class Registry(http.server.BaseHTTPRequestHandler):
    """A mock schema registry with one version for each subject."""

    def do_GET(self):
        self.send_json(replies.get(self.get_path()))

    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.get_path().startswith("/subjects/"):
            return self.send_json(None)
        subject = self.get_path().removeprefix("/subjects/").removesuffix("/versions")
        schema_id = len(replies) // 2 + 1
        registered = replies.setdefault(f"/subjects/{subject}/versions/1", {**schema, "subject": subject, "version": 1, "id": schema_id})
        replies[f"/schemas/ids/{registered['id']}"] = registered
        self.send_json(registered)

    def get_path(self):
        return urllib.parse.unquote(self.path.split("?")[0])

    def send_json(self, body):
        self.send_response(200 if body else 404)
        self.end_headers()
        self.wfile.write(json.dumps(body or {"error_code": 40401, "message": "not found"}).encode())

    def log_message(self, *_):
        pass


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Registry)
threading.Thread(target=server.serve_forever, daemon=True).start()
client = SchemaRegistryClient({"url": f"http://127.0.0.1:{server.server_port}"})


def add_message(format_name, topic, serializer, value, **row):
    encoded = serializer(value, SerializationContext(topic, MessageField.VALUE))
    cells = [None if row.get(column) is None else str(row[column]) for column in COLUMNS]
    messages[format_name].append({"value": base64.b64encode(encoded).decode(), "row": cells})


def generate_order():
    at = dt.datetime(1970, 1, 1, tzinfo=dt.UTC) + dt.timedelta(microseconds=random.randrange(-10**15, 2 * 10**15))
    return dict(n=random.choice([0, -1, 2**63 - 1, -2**63, random.randrange(10**6)]), at=at, day=at.date(),
                price=decimal.Decimal(random.randrange(-10**11, 10**11)).scaleb(-2), kind=random.choice(["UNKNOWN", "WEB", "STORE"]),
                note=random.choice([None, "", "北京", "x" * 130]), weight=random.choice([0.0, random.random()]), paid=random.random() < 0.5)


def make_record_schema(name, **fields):
    return {"type": "record", "name": name, "namespace": "shop", "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def make_logical_type(base, name, **attributes):
    return {"type": base, "logicalType": name, **attributes}


def add_avro_messages():
    user = make_record_schema("User", id=make_logical_type("string", "uuid"), age=["null", "int"], friend=["null", "User"])
    client.register_schema("user", Schema(json.dumps(user), "AVRO"))
    full_serializer = AvroSerializer(client, Schema(json.dumps(make_record_schema(
        "Order", others={"type": "map", "values": {"type": "array", "items": "long"}}, n="long",
        at=make_logical_type("long", "timestamp-micros"), day=make_logical_type("int", "date"), price=make_logical_type("bytes", "decimal", precision=14, scale=2),
        kind={"type": "enum", "name": "Kind", "symbols": ["UNKNOWN", "WEB", "STORE"]}, user=["null", "shop.User"],
        note=["null", "string"], weight="double", paid="boolean")), "AVRO", [SchemaReference("shop.User", "user", 1)]))
    evolved_serializer = AvroSerializer(client, json.dumps(make_record_schema("Order", added="string", at=make_logical_type("long", "timestamp-millis"), n="int")))
    for i in range(12):
        o, user_fields = generate_order(), {"id": uuid.UUID(int=random.getrandbits(128)), "age": random.choice([None, 0, 41])}
        user_fields = user_fields if i % 3 else None
        add_message("avro", "first", full_serializer, {**o, "others": {"a": [1, 2], "b": []}, "user": user_fields and {**user_fields, "friend": {**user_fields, "friend": None}}},
                    **o, **(user_fields or {}))
        at = o["at"].replace(microsecond=i * 1000)
        add_message("avro", "second", evolved_serializer, {"added": "new", "at": at, "n": i}, at=at, n=i)


def add_protobuf_messages(output_directory):
    confluent = pathlib.Path(output_directory, "confluent/types/decimal.proto")
    confluent.parent.mkdir(parents=True)
    confluent.write_text('syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }')
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", "-I.", f"-I{output_directory}", f"-I{site.getsitepackages()[0]}",
                    f"--python_out={output_directory}", "shop/order.proto", "shop/user.proto"], check=True)
    stub = pathlib.Path(output_directory, "shop/order_pb2.py")
    stub.write_text(stub.read_text().replace("from confluent.types", "from confluent_kafka.schema_registry.confluent.types"))
    sys.path.append(output_directory)
    from shop.order_pb2 import Later, Order
    orders, refunds = ProtobufSerializer(Order, client), ProtobufSerializer(Later.Refund, client)
    add_message("protobuf", "orders", orders, Order(), n=0, kind="UNKNOWN", weight=0, paid=False)
    for i in range(12):
        o, took = generate_order(), dt.timedelta(milliseconds=random.choice([-500, random.randrange(-10**6, 10**6)]))
        user_fields = {"id": random.choice(["", "u1"]), "age": random.choice([None, 0, -3])} if i % 3 else None
        oneof_fields = random.choice([{}, {"small": -i}, {"big": 2**64 - 1 - i}])
        m = Order(n=o["n"], at=o["at"], day=dict(year=o["day"].year, month=o["day"].month, day=o["day"].day), kind=o["kind"],
                  price=dict(value=int(o["price"] * 100).to_bytes(6, "big", signed=True), scale=2), weight=o["weight"], paid=o["paid"],
                  user=user_fields and {**user_fields, "friend": {"id": "other"}}, note=None if o["note"] is None else {"value": o["note"]}, took=took,
                  fee=dict(currency_code="SEK", units=-i, nanos=-250_000_000), unread=[1, -2], others={"a": {"id": "x"}}, **oneof_fields)
        add_message("protobuf", "orders", orders, m, **o, **(user_fields or {}), **oneof_fields, took=took.total_seconds(), fee=-i - 0.25)
        add_message("protobuf", "refunds", refunds, Later.Refund(reason="late", n=-i, weight=0.1), n=-i, weight=0.1)


def add_json_messages():
    serializer = JSONSerializer(json.dumps({"title": "Order", "type": "object"}), client)
    add_message("json", "plain", serializer, {"n": 7, "user": {"id": "é"}}, n=7, id="é")


add_avro_messages()
with tempfile.TemporaryDirectory() as output_directory:
    add_protobuf_messages(output_directory)
add_json_messages()
pathlib.Path("written.json").write_text(json.dumps(
    {"by": "confluent-kafka " + confluent_kafka.__version__, "replies": replies, "messages": messages}, ensure_ascii=False) + "\n")
