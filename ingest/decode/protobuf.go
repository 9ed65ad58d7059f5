package decode

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"streamcube/ingest/scalar"
)

var errProtoMalformed = errors.New("the data is not Protobuf, or is truncated")

// protoMessage is a compiled message type, with only the fields on the columns' paths. Any other field is
// skipped by its length, so the paths limit the recursion depth.
type protoMessage struct {
	lowFields  [64]*protoField // by number
	highFields map[protowire.Number]*protoField
	// defaults set the fields that a writer omits when they have their default value.
	defaults []protoTarget
}

type protoField struct {
	name                string
	wireType            protowire.Type
	acceptsAnyWireType  bool // a list may be packed or not
	targets             []protoTarget
	message             *protoMessage // nil unless a column's path continues inside it
	oneofSiblingColumns []int         // the columns of the other members of its oneof
}

type protoTarget struct {
	column int
	set    protoSetter
}

type protoSetter func(*scalar.Cell, protoValue) error

// protoValue is a field's value in its encoded form.
type protoValue struct {
	number uint64
	bytes  []byte
}

// readMessage merges a message into cells: if a field occurs twice, the last value is used. It parses the
// bytes directly, since a library would allocate messages for each event.
func (m *protoMessage) readMessage(data []byte, cells []scalar.Cell) error {
	for len(data) > 0 {
		number, wireType, v, rest := consumeProtoField(data)
		if number == 0 {
			return errProtoMalformed
		}
		if f := m.findField(number); f != nil {
			if err := f.readValue(wireType, v, cells); err != nil {
				return err
			}
		}
		data = rest
	}
	for _, target := range m.defaults {
		if cell := &cells[target.column]; cell.Form == scalar.Null {
			_ = target.set(cell, protoValue{}) // only a message can fail, and none has a default
		}
	}
	return nil
}

func (m *protoMessage) findField(number protowire.Number) *protoField {
	if int(number) < len(m.lowFields) {
		return m.lowFields[number]
	}
	return m.highFields[number]
}

func (f *protoField) readValue(wireType protowire.Type, v protoValue, cells []scalar.Cell) error {
	if wireType != f.wireType && !f.acceptsAnyWireType {
		return fmt.Errorf("field %s has the wire type %d, but its Protobuf schema expects %d", f.name, wireType, f.wireType)
	}
	for _, column := range f.oneofSiblingColumns {
		cells[column].Form = scalar.Null
	}
	for _, target := range f.targets {
		if err := target.set(&cells[target.column], v); err != nil {
			return err
		}
	}
	if f.message == nil {
		return nil
	}
	return f.message.readMessage(v.bytes, cells)
}

// consumeProtoField returns the number 0 if data is malformed. It has a fast path for the most common field: a
// string with a one-byte tag and a one-byte length.
func consumeProtoField(data []byte) (number protowire.Number, wireType protowire.Type, v protoValue, rest []byte) {
	if len(data) >= 2 && data[0]&0x87 == byte(protowire.BytesType) && data[1] < 0x80 && int(data[1]) <= len(data)-2 {
		end := 2 + int(data[1])
		return protowire.Number(data[0] >> 3), protowire.BytesType, protoValue{bytes: data[2:end]}, data[end:]
	}
	number, wireType, n := protowire.ConsumeTag(data)
	if n < 0 {
		return 0, 0, v, nil
	}
	switch data = data[n:]; wireType {
	case protowire.VarintType:
		v.number, n = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		v.number, n = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var low uint32
		low, n = protowire.ConsumeFixed32(data)
		v.number = uint64(low)
	case protowire.BytesType:
		v.bytes, n = protowire.ConsumeBytes(data)
	case protowire.StartGroupType:
		v.bytes, n = protowire.ConsumeGroup(number, data) // nested 10,000 deep at most
	default:
		n = -1
	}
	if n < 0 {
		return 0, 0, v, nil
	}
	return number, wireType, v, data[n:]
}
