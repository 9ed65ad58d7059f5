{name: t, columns: {a: int}, dimensions: [a]}
