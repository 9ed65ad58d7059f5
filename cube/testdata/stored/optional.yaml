{name: t, columns: {a: {type: int, optional: true}}, dimensions: [a]}
