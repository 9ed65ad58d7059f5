package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"streamcube/cube/cubefile"
	"streamcube/design/infer"
	"streamcube/design/kylin"
	"streamcube/design/sample"
	"streamcube/ingest/file"
)

type initCommand struct {
	Files      []string `arg:"" optional:"" name:"file" sep:"none" help:"Events in any format that load reads, or Kylin's cube, model and table JSON; - is standard input."`
	Topic      string   `placeholder:"NAME" help:"Sample the latest events of this Kafka topic."`
	Out        string   `placeholder:"CUBE.yaml" help:"A new file to write (default: standard output)."`
	JSONSchema bool     `name:"json-schema" help:"Write the JSON Schema of cube files instead, for an editor."`
	kafkaFlags
}

func (c *initCommand) Validate() error {
	switch {
	case c.JSONSchema:
	case (c.Topic == "") == (len(c.Files) == 0):
		return usageError("specify either a file of events or --topic, but not both")
	case c.Topic != "" && len(c.Brokers) == 0:
		return errNoBrokers
	}
	return nil
}

func (c *initCommand) Run(ctx context.Context, a *app) error {
	if c.JSONSchema {
		return c.writeOutput(a, cubefile.GenerateJSONSchema())
	}
	proposal, err := c.proposeCube(ctx, a)
	if err != nil {
		return err
	}
	parsed, err := proposal.Parse()
	if err != nil {
		return fmt.Errorf("the cube cannot be written as a cube file:\n%w", err)
	}
	if err := c.writeOutput(a, proposal.RenderYAML()); err != nil {
		return err
	}
	for _, note := range proposal.Notes {
		a.printNote("Note: %s", note)
	}
	a.printNote("%s", describeSize(parsed))
	return nil
}

func (c *initCommand) proposeCube(ctx context.Context, a *app) (*cubefile.Draft, error) {
	if c.Topic != "" {
		cluster, err := c.newClusterConfig(a.network)
		if err != nil {
			return nil, err
		}
		return infer.ProposeCubeFromTopic(ctx, cluster, c.Topic)
	}
	paths, err := a.expandPaths(c.Files)
	if err != nil {
		return nil, err
	}
	if kylin.IsMetadata(paths) {
		return kylin.ConvertCube(c.Files, paths, c.Out)
	}
	table, err := sample.ReadFiles(ctx, paths, a.stdin)
	if err != nil {
		return nil, err
	}
	name := file.GetStem(c.Files[0])
	if c.Files[0] == file.StandardInput {
		name = "events"
	}
	return infer.ProposeCube(table, infer.Origin{Name: name})
}

func (c *initCommand) writeOutput(a *app, text []byte) error {
	if c.Out == "" {
		_, err := a.stdout.Write(text)
		return err
	}
	out, err := os.OpenFile(c.Out, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists and was not changed: specify another file, or omit --out to print the proposal", c.Out)
	} else if err != nil {
		return err
	}
	_, err = out.Write(text)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, os.Remove(c.Out))
	}
	return nil
}
