package schema

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"streamcube/cube"
)

// linkProto links sources, in which each file follows its imports, and returns the last. An import that is not
// among sources is built in, or is ignored, since it may define only options.
func linkProto(sources []schemaSource) (last protoreflect.FileDescriptor, err error) {
	var files protoregistry.Files
	for _, s := range sources {
		if last, err = files.FindFileByPath(s.name); err == nil {
			continue // an earlier file imported the built-in copy
		}
		parsed, err := parseProto(s)
		if err != nil {
			return nil, err
		}
		for _, path := range parsed.Dependency {
			if builtin := findBuiltinFile(path); builtin != nil {
				_ = files.RegisterFile(builtin) // fails only if sources already define it
			}
		}
		// The library exits the process for some unknown editions.
		if e := parsed.GetEdition(); parsed.GetSyntax() == "editions" && e != descriptorpb.Edition_EDITION_2023 && e != descriptorpb.Edition_EDITION_2024 {
			return nil, fmt.Errorf("%s is not supported", e)
		}
		parsed.Extension, parsed.Service = nil, nil // they fill no column, and would need more imports
		prepareMessages(parsed.MessageType)
		if last, err = (protodesc.FileOptions{AllowUnresolvable: true}).New(parsed, &files); err != nil {
			return nil, err
		}
		if err := files.RegisterFile(last); err != nil {
			return nil, err
		}
	}
	return last, nil
}

// parseProto parses a file's text, or its descriptor in base64, which some serializers register.
func parseProto(s schemaSource) (*descriptorpb.FileDescriptorProto, error) {
	if encoded, err := base64.StdEncoding.DecodeString(s.text); err == nil {
		file := &descriptorpb.FileDescriptorProto{}
		err := proto.Unmarshal(encoded, file)
		file.Name = &s.name
		return file, err
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(s.name, strings.NewReader(s.text), handler)
	if err != nil {
		return nil, err
	}
	// The parser's validation rejects `option map_entry = true`, which is how the registry prints
	// the maps of an auto-registered schema. linkProto validates the result.
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	moveImplicitMessagesLast(parsed, parsed.FileDescriptorProto().MessageType)
	_, err = options.InterpretUnlinkedOptions(parsed) // defaults, JSON names and features
	return parsed.FileDescriptorProto(), err
}

// moveImplicitMessagesLast orders nested types as the wire format's indexes count them: only the
// messages that the text declares, not those that a map or group field implies.
func moveImplicitMessagesLast(parsed parser.Result, messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		var declared, implicit []*descriptorpb.DescriptorProto
		for _, nested := range message.NestedType {
			if _, ok := parsed.MessageNode(nested).(*ast.MessageNode); ok {
				declared = append(declared, nested)
			} else {
				implicit = append(implicit, nested)
			}
		}
		moveImplicitMessagesLast(parsed, declared)
		message.NestedType = append(declared, implicit...)
	}
}

// prepareMessages removes extensions, and sets enum defaults, which the parser leaves to its own linker.
func prepareMessages(messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		message.Extension = nil
		for _, field := range message.Field {
			for _, option := range field.GetOptions().GetUninterpretedOption() {
				if len(option.Name) == 1 && option.Name[0].GetNamePart() == "default" && !option.Name[0].GetIsExtension() {
					field.DefaultValue = option.IdentifierValue
				}
			}
		}
		prepareMessages(message.NestedType)
	}
}

// protoFileLoader collects a .proto file and its imports.
type protoFileLoader struct {
	directory string
	seen      map[string]bool
	sources   []schemaSource
}

func (p *protoFileLoader) loadFile(name, path string) error {
	text, err := readSchemaFile(path)
	if err != nil {
		return err
	}
	file, err := parseProto(schemaSource{name, text})
	if err != nil {
		return err
	}
	for _, imported := range file.Dependency {
		if importPath := p.findImport(imported); importPath != "" && !p.seen[imported] {
			p.seen[imported] = true
			if err := p.loadFile(imported, importPath); err != nil {
				return err
			}
		}
	}
	p.sources = append(p.sources, schemaSource{name, text})
	return nil
}

// findImport searches the schema's directory and then each ancestor. It returns "" if none has the file.
func (p *protoFileLoader) findImport(name string) string {
	for directory := p.directory; ; directory = filepath.Dir(directory) {
		if _, err := os.Stat(filepath.Join(directory, name)); err == nil {
			return filepath.Join(directory, name)
		} else if directory == filepath.Dir(directory) {
			return ""
		}
	}
}

// loadMessageType returns the message type that a cube file names.
func loadMessageType(c *cube.Cube) (protoreflect.MessageDescriptor, error) {
	files := protoFileLoader{directory: filepath.Dir(c.Schema), seen: map[string]bool{}}
	if err := files.loadFile(filepath.Base(c.Schema), c.Schema); err != nil {
		return nil, err
	}
	file, err := linkProto(files.sources)
	if err != nil {
		return nil, err
	}
	if file.Messages().Len() == 0 {
		return nil, errors.New("the file defines no message type")
	} else if file.Messages().Len() == 1 && c.Message == "" {
		return file.Messages().Get(0), nil
	}
	var names []string
	for _, message := range listMessageTypes(file.Messages()) {
		name := strings.TrimPrefix(string(message.FullName()), string(file.Package())+".")
		if c.Message == name || c.Message == string(message.FullName()) {
			return message, nil
		}
		names = append(names, name)
	}
	return nil, fmt.Errorf("set `message` to the topic's message type: %s", cube.SuggestChoice(c.Message, names))
}

func listMessageTypes(messages protoreflect.MessageDescriptors) (all []protoreflect.MessageDescriptor) {
	for i := range messages.Len() {
		if message := messages.Get(i); !message.IsMapEntry() {
			all = append(append(all, message), listMessageTypes(message.Messages())...)
		}
	}
	return all
}

// findMessageByIndexes returns the message type that the wire format's message indexes select.
func findMessageByIndexes(file protoreflect.FileDescriptor, indexes []int) (message protoreflect.MessageDescriptor, err error) {
	messages := file.Messages()
	for _, i := range indexes {
		if i < 0 || i >= messages.Len() || messages.Get(i).IsMapEntry() {
			return nil, fmt.Errorf("the schema has no message at the indexes %v", indexes)
		}
		message = messages.Get(i)
		messages = message.Messages()
	}
	return message, nil
}
