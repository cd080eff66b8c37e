/** Where an imported schema, table or view came from. */
export interface Origin {
  /** The other catalog's URL, without credentials, or the folder that was searched. */
  readonly source: string;
  /** The source still owns the table, so only an import from there may change it. */
  readonly mirror: boolean;
  /** Of the source's definition when it was last copied. */
  readonly digest?: string;
  /** Of the source's partitions at the take-over. */
  readonly partitionsDigest?: string;
  /** For Iceberg, the last metadata file that came from outside. Every later one should descend from ours. */
  readonly metadataFile?: string;
}
