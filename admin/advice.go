package admin

import (
	"errors"
	"fmt"

	"streamcube/catalog"
	"streamcube/query"
)

// AddAdvice appends to an error of the catalog or the query engine the command or flag that resolves it.
// It returns any other error, and nil, unchanged.
func AddAdvice(err error) error {
	if advice := findAdvice(err); advice != "" {
		return fmt.Errorf("%w: %s", err, advice)
	}
	return err
}

func findAdvice(err error) string {
	if stopped, ok := errors.AsType[*catalog.StoppedError](err); ok {
		return catalog.DescribeResume(stopped)
	}
	if limitErr, ok := errors.AsType[*catalog.RejectLimitError](err); ok {
		return fmt.Sprintf("correct their cause and replay them, delete them with `streamcube rejects %s --purge`, or raise --reject-limit", limitErr.Cube)
	}
	for _, rule := range []struct {
		cause  error
		advice string
	}{
		{catalog.ErrDataLoss, "add --allow-data-loss if that is intended"},
		{catalog.ErrSegmentNotFound, "`streamcube segments` lists the current segments"},
		{catalog.ErrNoCatalog, "name another with --data or --catalog, or create one with `streamcube load` or `streamcube run`"},
		{catalog.ErrStoreRequired, "add --store s3://BUCKET/PREFIX, or --store file:///PATH for a directory that every process shares"},
		{catalog.ErrStoreMismatch, "omit --store, or use another catalog"},
		{query.ErrMemoryLimit, "add a filter, group by fewer columns, or raise --memory"},
	} {
		if errors.Is(err, rule.cause) {
			return rule.advice
		}
	}
	return ""
}
