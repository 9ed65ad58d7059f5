package main

import (
	"context"
	"fmt"
	"strings"

	"streamcube/catalog"
	"streamcube/cube/cubefile"
	"streamcube/ingest"
	"streamcube/ingest/file"
)

// replayRejects implements `rejects --replay`.
func (c *rejectsCommand) replayRejects(ctx context.Context, a *app) error {
	registry, err := c.newRegistry(a.network)
	if err != nil {
		return err
	}
	return a.withCatalog(ctx, func(cat *catalog.Catalog) error {
		proposal, err := c.proposeDefinition(ctx, cat)
		if err != nil {
			return err
		}
		definition := proposal.Definition
		pipeline := &ingest.Pipeline{Catalog: cat, Definition: definition, Proposal: proposal, Memory: a.memory.NewCombinedPool()}
		counters, err := pipeline.ReplayRejects(ctx, registry)
		if err != nil {
			return err
		}
		a.reportProposal(proposal)
		if c.JSON {
			return a.printJSON(counters)
		}
		fmt.Fprintf(a.stdout, "Replayed into %s: %d kept, %d filtered, %d rejected again.\n", definition.Name, counters.Kept, counters.Filtered, counters.Rejected)
		return nil
	})
}

// proposeDefinition returns the definition to replay with: the named cube's, or that of a cube file.
func (c *rejectsCommand) proposeDefinition(ctx context.Context, cat *catalog.Catalog) (*catalog.Proposal, error) {
	if !strings.ContainsAny(c.Cube, "./") {
		current, err := cat.Definitions.GetCurrent(ctx, c.Cube)
		if err != nil {
			return nil, err
		}
		return ingest.ProposeDefinition(ctx, cat, current.Cube, nil, false)
	}
	corrected, err := cubefile.Load(c.Cube)
	if err != nil {
		return nil, err
	}
	if _, err := cat.Definitions.GetCurrent(ctx, corrected.Name); err != nil {
		return nil, err
	}
	tables, err := file.ReadLookups(ctx, corrected)
	if err != nil {
		return nil, err
	}
	return ingest.ProposeDefinition(ctx, cat, corrected, tables, c.AllowDataLoss)
}
