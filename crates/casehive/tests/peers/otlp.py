"""Reads OTLP requests, one a line in hexadecimal, with the official types. Prints their spans as JSON."""

import json
import sys

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def values(attributes):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in attributes}


with open(sys.argv[1]) as lines:
    requests = [ExportTraceServiceRequest.FromString(bytes.fromhex(line)) for line in lines]

spans = [
    {
        "trace": span.trace_id.hex(),
        "id": span.span_id.hex(),
        "parent": span.parent_span_id.hex(),
        "name": span.name,
        "nanos": span.end_time_unix_nano - span.start_time_unix_nano,
        **values(source.resource.attributes),
        **values(span.attributes),
    }
    for request in requests
    for source in request.resource_spans
    for scope in source.scope_spans
    for span in scope.spans
]
print(json.dumps(spans))
