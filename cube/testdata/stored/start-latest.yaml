{name: t, topics: [t], start: latest, columns: {a: int}, dimensions: [a]}
