package file

import "streamcube/ingest/decode"

func (o *openedFile) declareAvroFields(schemaJSON string) error {
	if o.onSchema == nil {
		return nil
	}
	fields, err := decode.ListAvroFields(schemaJSON, MaxSampleFields)
	o.onSchema(fields)
	return err
}

// declareFields passes the first schema of a file to onSchema. It does nothing in a load.
func (o *openedFile) declareFields(fields []decode.Field) {
	if o.onSchema != nil {
		o.onSchema(fields)
		o.onSchema = nil
	}
}
