package merge

import (
	"bytes"
	"encoding/json"
	"fmt"

	"streamcube/catalog"
)

// ParseRequest decodes the body of an HTTP or NATS merge request. Its error wraps catalog.ErrBadRequest.
func ParseRequest(body []byte) (request catalog.MergeRequest, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil || decoder.More() {
		return request, fmt.Errorf(`%w: send {"all": true} or {"segments": ["12", "13"]}`, catalog.ErrBadRequest)
	}
	return request, nil
}
