package schema

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	// Each of these registers one file in protoregistry.GlobalFiles.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/apipb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/fieldmaskpb"
	_ "google.golang.org/protobuf/types/known/sourcecontextpb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/typepb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"
)

const confluentTypeHeader = `syntax = "proto3"; package confluent.type; `

// confluentDecimal has two import paths: the Python client's differs from the registry's.
const confluentDecimal = confluentTypeHeader + `message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`

var confluentFiles = map[string]string{
	"confluent/type/decimal.proto":  confluentDecimal,
	"confluent/types/decimal.proto": confluentDecimal,
	"confluent/type/variant.proto":  confluentTypeHeader + `message Variant { bytes metadata = 1; bytes value = 2; }`,
}

// findBuiltinFile returns the file at path if Confluent's registry has it built in, and so never
// lists it among a schema's references. It returns nil for any other path.
func findBuiltinFile(path string) protoreflect.FileDescriptor {
	var file protoreflect.FileDescriptor
	if text, ok := confluentFiles[path]; ok {
		file, _ = linkProto([]schemaSource{{path, text}}) // a valid constant
	} else if strings.HasPrefix(path, "google/type/") || strings.HasPrefix(path, "google/protobuf/") {
		file, _ = protoregistry.GlobalFiles.FindFileByPath(path)
	}
	return file
}
