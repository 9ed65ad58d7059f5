package expr

// bindCase binds CASE. args are condition and result pairs, followed by the ELSE result.
func (b *Binder) bindCase(args []*Expr) (*Expr, error) {
	last := len(args) - 1
	if last%2 != 0 {
		return nil, newArgumentTypeError("case", args)
	}
	results := []*Expr{args[last]}
	for i := 1; i < last; i += 2 {
		results = append(results, args[i])
	}
	results, err := b.UnifyTypes("CASE", results...)
	if err != nil {
		return nil, err
	}
	var typed []*Expr
	for i, result := range results[1:] {
		condition, err := b.coerceCondition(args[2*i], "WHEN")
		if err != nil {
			return nil, err
		}
		typed = append(typed, condition, result)
	}
	return b.newOperation(results[0].Type, evalCase, append(typed, results[0])), nil
}

func evalCase(e *Expr, row Row) (Datum, error) {
	args := e.Args
	for ; len(args) > 1; args = args[2:] {
		if isTrue, err := args[0].EvalCondition(row); err != nil {
			return Null, err
		} else if isTrue {
			return args[1].EvalRow(row)
		}
	}
	return args[0].EvalRow(row)
}

// bindNonNullSelection binds coalesce, greatest and least, which return one of their non-NULL arguments.
func (b *Binder) bindNonNullSelection(name string, args []*Expr) (*Expr, error) {
	args, err := b.UnifyTypes(name, args...)
	if err != nil {
		return nil, err
	}
	preferredOrder := map[string]int{"greatest": 1, "least": -1}[name]
	return b.newOperation(args[0].Type, func(e *Expr, row Row) (Datum, error) {
		best := Null
		for _, arg := range e.Args {
			d, err := arg.EvalRow(row)
			switch {
			case err != nil, !d.Null && preferredOrder == 0:
				return d, err
			case !d.Null && (best.Null || Compare(d, best) == preferredOrder):
				best = d
			}
		}
		return best, nil
	}, args), nil
}

func (b *Binder) bindNullIf(args []*Expr) (*Expr, error) {
	equal, err := b.BindCall("=", args...)
	if err != nil {
		return nil, err
	}
	return b.BindCall("case", equal, NewConstant(unknownType, Null), args[0])
}
