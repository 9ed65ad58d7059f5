package segment

// FormatVersion is the storage format that this program writes. It covers the entire data directory: the catalog's
// tables, and each kind of file, which also has its own file version.
const FormatVersion = 2
