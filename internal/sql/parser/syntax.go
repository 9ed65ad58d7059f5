package parser

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// featureNames maps syntax tree nodes and fields to their SQL names, for "not supported" errors.
var featureNames = map[protoreflect.Name]string{
	"a_array_expr":       "ARRAY",
	"a_indirection":      "a subscript",
	"agg_distinct":       "DISTINCT in this function",
	"agg_filter":         "FILTER on this function",
	"agg_order":          "ORDER BY inside a function",
	"agg_star":           "* in this function",
	"agg_within_group":   "WITHIN GROUP",
	"array_bounds":       "an array type",
	"collate_clause":     "COLLATE",
	"cycle_clause":       "CYCLE",
	"func_variadic":      "VARIADIC",
	"group_distinct":     "GROUP BY DISTINCT",
	"grouping_func":      "GROUPING in this context",
	"grouping_set":       "ROLLUP, CUBE or GROUPING SETS in this context",
	"into_clause":        "SELECT INTO",
	"join_expr":          "JOIN",
	"lateral":            "LATERAL",
	"locking_clause":     "FOR UPDATE or FOR SHARE",
	"named_arg_expr":     "a named argument",
	"over":               "OVER on this function",
	"range_function":     "a function in FROM",
	"range_table_sample": "TABLESAMPLE",
	"recursive":          "WITH RECURSIVE",
	"row_expr":           "a row constructor",
	"search_clause":      "SEARCH",
	"sub_link":           "a subquery outside FROM and WITH",
	"use_op":             "ORDER BY ... USING",
	"values_lists":       "VALUES",
	"larg":               "UNION, INTERSECT or EXCEPT",
	"rarg":               "UNION, INTERSECT or EXCEPT",
	"all":                "UNION, INTERSECT or EXCEPT",
	"bsval":              "a bit string",
	"catalogname":        "a database name",
	"sqlvalue_function":  "this special value",
	"xml_expr":           "XML",
}

// CheckSupportedFields returns an error if node sets a field outside supportedFields, so that no clause is silently ignored.
func CheckSupportedFields(node proto.Message, supportedFields ...protoreflect.Name) (err error) {
	node.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		if name := field.Name(); name != "location" && !slices.Contains(supportedFields, name) {
			err = NewUnsupportedError(getFeatureName(name))
		}
		return err == nil
	})
	return err
}

// WalkTree calls visit for node and all its descendants, in preorder.
func WalkTree(node proto.Message, visit func(proto.Message)) {
	visit(node)
	node.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range v.List().Len() {
				WalkTree(v.List().Get(i).Message().Interface(), visit)
			}
		default:
			WalkTree(v.Message().Interface(), visit)
		}
		return true
	})
}

// NewUnsupportedNodeError returns a "not supported" error that names the kind of node.
func NewUnsupportedNodeError(node *pg.Node) error {
	if err := CheckSupportedFields(node); err != nil {
		return err
	}
	return NewUnsupportedError("an empty expression")
}

// NewUnsupportedError returns the error for a PostgreSQL feature that is not implemented.
func NewUnsupportedError(feature string) error { return fmt.Errorf("%s is not supported", feature) }

func getFeatureName(name protoreflect.Name) string {
	if feature, ok := featureNames[name]; ok {
		return feature
	}
	return strings.ToUpper(strings.ReplaceAll(string(name), "_", " "))
}

// GetColumnName returns the parts of a column reference, ending in "*" for a star, or nil for any
// other node. An unquoted user, which PostgreSQL parses as a function, is treated as a column.
func GetColumnName(node *pg.Node) []string {
	if node.GetSqlvalueFunction().GetOp() == pg.SQLValueFunctionOp_SVFOP_USER {
		return []string{"user"}
	}
	return ListNames(node.GetColumnRef().GetFields())
}

// ListNames returns the text of a list of names.
func ListNames(nodes []*pg.Node) []string {
	var names []string
	for _, node := range nodes {
		if node.GetAStar() != nil {
			names = append(names, "*")
		} else {
			names = append(names, node.GetString_().GetSval())
		}
	}
	return names
}

// GetBuiltinName returns the name of a function, operator or type, in lower case and without pg_catalog.
func GetBuiltinName(nodes []*pg.Node) string {
	return strings.TrimPrefix(strings.ToLower(strings.Join(ListNames(nodes), ".")), "pg_catalog.")
}

// GetResultName returns the name that PostgreSQL gives a result column with no alias.
func GetResultName(node *pg.Node) string {
	if name := GetColumnName(node); name != nil {
		return name[len(name)-1]
	}
	switch n := node.GetNode().(type) {
	case *pg.Node_FuncCall:
		return GetBuiltinName(n.FuncCall.Funcname)
	case *pg.Node_TypeCast:
		if inner := GetResultName(n.TypeCast.Arg); inner != unnamedColumn && inner != "case" {
			return inner
		}
		return GetBuiltinName(n.TypeCast.TypeName.Names)
	case *pg.Node_CaseExpr:
		if elseName := GetResultName(n.CaseExpr.Defresult); elseName != unnamedColumn {
			return elseName
		}
		return "case"
	case *pg.Node_CoalesceExpr:
		return "coalesce"
	case *pg.Node_GroupingFunc:
		return "grouping"
	case *pg.Node_MinMaxExpr:
		return FormatEnum(n.MinMaxExpr.Op, "IS_", "")
	case *pg.Node_SqlvalueFunction:
		return FormatEnum(n.SqlvalueFunction.Op, "SVFOP_", "")
	}
	if node.GetAExpr().GetKind() == pg.A_Expr_Kind_AEXPR_NULLIF {
		return "nullif"
	}
	return unnamedColumn
}

const unnamedColumn = "?column?"

// FormatEnum returns the name of enum in lower case, without prefix and suffix: AND_EXPR becomes "and".
func FormatEnum(enum fmt.Stringer, prefix, suffix string) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(enum.String(), prefix), suffix))
}
