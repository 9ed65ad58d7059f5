package decode

import (
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"streamcube/internal/vector"
)

// ListProtobufFields returns up to limit fields of a message type, but none whose type is not defined.
func ListProtobufFields(message protoreflect.MessageDescriptor, limit int) []Field {
	l := protoLister{remainingSteps: 16 * limit}
	l.listFields(message, nil, nil)
	return l.fields[:min(len(l.fields), limit)]
}

type protoLister struct {
	fields         []Field
	remainingSteps int // with named types, a short schema can expand exponentially
}

// listFields skips a message that is among ancestors, since a type may be recursive.
func (l *protoLister) listFields(message protoreflect.MessageDescriptor, path []string, ancestors []protoreflect.MessageDescriptor) {
	ancestors = append(ancestors, message)
	for i := 0; i < message.Fields().Len() && l.remainingSteps > 0; i, l.remainingSteps = i+1, l.remainingSteps-1 {
		d := message.Fields().Get(i)
		f := Field{Path: append(slices.Clip(path), string(d.Name())), IsList: d.Cardinality() == protoreflect.Repeated}
		switch inner := d.Message(); {
		case f.IsList, inner != nil && newWellKnownTypeSetter(inner, nil) != nil:
			l.fields = append(l.fields, f)
		case inner == nil:
			f.Kind, f.IsTyped = getProtoValueKind(d.Kind()), true
			l.fields = append(l.fields, f)
		case !slices.Contains(ancestors, inner):
			l.listFields(inner, f.Path, ancestors)
		}
	}
}

func getProtoValueKind(kind protoreflect.Kind) vector.Kind {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.EnumKind:
		return vector.String
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return vector.Float
	case protoreflect.BoolKind:
		return vector.Bool
	}
	return vector.Int
}
