package pgcatalog

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/parser"
)

// arguments holds a function's arguments. Omitted ones are NULL.
type arguments [3]any

type function func(in *interpreter, a arguments) any

func newConstantFunction(v any) function { return func(*interpreter, arguments) any { return v } }

func getUser(in *interpreter, _ arguments) any { return in.User }

func getDatabase(in *interpreter, _ arguments) any { return in.Database }

// sessionFunctions are those that clients select with no FROM.
var sessionFunctions = map[string]function{
	"version": func(in *interpreter, _ arguments) any {
		return "PostgreSQL " + in.Settings["server_version"] + " (streamcube)"
	},
	"current_setting": func(in *interpreter, a arguments) any {
		if setting, known := in.Settings[strings.ToLower(FormatText(a[0]))]; known {
			return setting
		}
		return nil
	},
	"user": getUser, "current_user": getUser, "session_user": getUser, "current_role": getUser,
	"current_database": getDatabase, "current_catalog": getDatabase,
	"current_schema":         newConstantFunction("public"),
	"current_schemas":        newConstantFunction([]any{"public"}),
	"pg_backend_pid":         func(in *interpreter, _ arguments) any { return int(in.ProcessID) },
	"pg_is_in_recovery":      newConstantFunction(false),
	"pg_advisory_unlock_all": newConstantFunction(nil),
	"pg_get_keywords":        newConstantFunction([]any{}),
}

// setFunctions return an array, whose items become rows in FROM.
var setFunctions = []string{"unnest", "generate_series", "pg_get_keywords"}

// functions return NULL if their first argument is NULL.
var functions = map[string]function{
	"pg_get_userbyid": getUser, "pg_encoding_to_char": newConstantFunction("UTF8"),
	"pg_table_is_visible": newConstantFunction(true), "pg_type_is_visible": newConstantFunction(true), "pg_relation_is_publishable": newConstantFunction(false),
	"has_table_privilege": newConstantFunction(true), "has_schema_privilege": newConstantFunction(true), "has_database_privilege": newConstantFunction(true),
	"obj_description": newConstantFunction(nil), "col_description": newConstantFunction(nil), "shobj_description": newConstantFunction(nil),
	"pg_table_size": newConstantFunction(nil), "pg_total_relation_size": newConstantFunction(nil), "pg_size_pretty": newConstantFunction(nil), "pg_get_expr": newConstantFunction(nil),

	"format_type": func(_ *interpreter, a arguments) any { return formatType(toInt(a[0]), toInt(a[1])) },
	"to_regtype":  func(in *interpreter, a arguments) any { return in.findOID("pg_type", FormatText(a[0])) },
	"quote_ident": func(_ *interpreter, a arguments) any { return quoteName(FormatText(a[0])) },
	"parse_ident": func(_ *interpreter, a arguments) any { return splitName(FormatText(a[0])) },
	"lower":       func(_ *interpreter, a arguments) any { return strings.ToLower(FormatText(a[0])) },
	"upper":       func(_ *interpreter, a arguments) any { return strings.ToUpper(FormatText(a[0])) },
	"btrim": func(_ *interpreter, a arguments) any {
		return strings.Trim(FormatText(a[0]), FormatText(findFirstNonNull([]any{a[1], " "})))
	},

	"unnest":       func(_ *interpreter, a arguments) any { return toArray(a[0]) },
	"array_lower":  newConstantFunction(1),
	"array_upper":  getArrayLength,
	"array_length": getArrayLength,
	"array_to_string": func(in *interpreter, a arguments) any {
		in.addCost(len(toArray(a[0])) * computeCost(a[1]))
		return joinText(toArray(a[0]), FormatText(a[1]))
	},
	"string_to_array": func(_ *interpreter, a arguments) any {
		items := []any{}
		for item := range strings.SplitSeq(FormatText(a[0]), FormatText(a[1])) {
			items = append(items, item)
		}
		return items
	},
	"generate_series": func(in *interpreter, a arguments) any {
		items := []any{}
		for i := toInt(a[0]); i <= toInt(a[1]); i++ {
			in.addCost(8)
			items = append(items, i)
		}
		return items
	},
}

func getArrayLength(_ *interpreter, a arguments) any { return len(toArray(a[0])) }

// aggregateFunctions receive the non-NULL values of their first argument, and their second argument.
var aggregateFunctions = map[string]func(values []any, second any) any{
	"count":      func(values []any, _ any) any { return len(values) },
	"array_agg":  func(values []any, _ any) any { return values },
	"string_agg": func(values []any, second any) any { return joinText(values, FormatText(second)) },
	"min":        func(values []any, _ any) any { return slices.MinFunc(values, compareValues) },
	"max":        func(values []any, _ any) any { return slices.MaxFunc(values, compareValues) },
}

func getValueFunctionName(special *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimPrefix(special.Op.String(), "SVFOP_"))
}

func (in *interpreter) evaluateCall(call *pg.FuncCall, s *scope) any {
	name := parser.GetBuiltinName(call.Funcname)
	if name == "row_number" && s != nil {
		return s.rowNumber
	}
	panicOnError(parser.CheckSupportedFields(call, "funcname", "funcformat", "args", "agg_star"))
	aggregate := aggregateFunctions[name]
	if aggregate == nil || s == nil {
		return in.callFunction(name, in.evaluateAllOrNull(call.Args, s))
	}
	var values []any
	a := arguments{true} // what count(*) counts
	for _, row := range s.group {
		if copy(a[:], in.evaluateAllOrNull(call.Args, row)); a[0] != nil {
			values = append(values, a[0])
		}
	}
	if len(values) == 0 && name != "count" {
		return nil
	}
	return aggregate(values, a[1])
}

func (in *interpreter) callFunction(name string, args []any) any {
	var a arguments
	copy(a[:], args)
	switch {
	case sessionFunctions[name] != nil:
		return sessionFunctions[name](in, a)
	case functions[name] == nil:
		panicOnError(parser.NewUnsupportedError("the function " + name + " in a catalog query"))
	case a[0] == nil:
		return nil
	}
	return functions[name](in, a)
}
