// Properties of a table whose folder is not simply its data files. They are set when it is added.

/** The names of the data files, such as `*.csv*`, if other files lie among them. */
export const FILES_GLOB = 'files.glob';
/** `true` if some data files lie in folders of their own, below the partitions. */
export const FILES_NESTED = 'files.nested';
