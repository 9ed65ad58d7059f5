// Package structtest checks that a test value covers every field of its type.
package structtest

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// ListUnsetFields returns, as "package.Type.Field", each exported field of this module's struct
// types that is zero wherever it occurs in root. A round trip of root does not test those fields.
func ListUnsetFields(root any) []string {
	isSet := map[string]bool{}
	markSetFields(reflect.ValueOf(root), isSet)
	maps.DeleteFunc(isSet, func(_ string, set bool) bool { return set })
	return slices.Sorted(maps.Keys(isSet))
}

func markSetFields(v reflect.Value, isSet map[string]bool) {
	switch v.Kind() {
	case reflect.Pointer:
		markSetFields(v.Elem(), isSet)
	case reflect.Slice, reflect.Map:
		for _, element := range v.Seq2() {
			markSetFields(element, isSet)
		}
	case reflect.Struct:
		if !strings.HasPrefix(v.Type().PkgPath(), "streamcube/") {
			return
		}
		for field, fieldValue := range v.Fields() {
			if name := v.Type().String() + "." + field.Name; field.IsExported() {
				if isSet[name] = isSet[name] || !fieldValue.IsZero(); !fieldValue.IsZero() {
					markSetFields(fieldValue, isSet)
				}
			}
		}
	}
}
