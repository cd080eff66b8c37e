export interface DirectoryEntry {
  readonly name: string;
  /** A link is reported as one, and never followed. */
  readonly kind: 'directory' | 'file' | 'link';
}

export interface FileEntry {
  /** The normalized directory that was walked, a slash, and the rest of the path exactly as stored. */
  readonly location: string;
  readonly size: number;
  readonly modifiedAt: number;
  readonly link?: true;
}

export interface FileInfo {
  readonly size: number;
  readonly modifiedAt: number;
}

export interface Cancellable {
  readonly signal?: AbortSignal;
}

export interface CreateOptions extends Cancellable {
  /** No reader learns the name before the call has returned, so the file need not appear all at once. */
  readonly unseen?: boolean;
}

export interface RootOptions extends Cancellable {
  /** The caller has just listed the location, which shows that its bucket exists. */
  readonly listed?: boolean;
}

export interface ByteRange {
  readonly start?: number;
  readonly end?: number;
}

/** A place as it was when a table claimed it. */
export interface Claim {
  readonly resolved: string;
  readonly root: string;
  readonly identity: string;
  /** The table's writers may remove its folder and make it again. */
  readonly mayBeRemade: boolean;
}

/**
 * Local files and object stores behind one interface. Locations may have any spelling that `parseLocation` reads.
 *
 * A listing is complete, or it throws. Failures are `LakewardenError`s that name the location: `not-found` with the
 * subject kind `file`, `directory` or `bucket`; `already-exists`; `invalid`; and `unavailable` for anything else.
 * A cancelled call throws its signal's reason.
 */
export interface Storage {
  /** The normalized location with every link resolved. The location need not exist. */
  resolve(location: string): Promise<string>;
  /** The deepest directory above a resolved location that exists. In an object store: its bucket, which must exist. */
  findRoot(resolved: string, options?: RootOptions): Promise<string>;
  /** Whether what `findRoot` once gave for a location is still there. */
  rootExists(resolved: string, root: string, options?: Cancellable): Promise<boolean>;
  /** Something to store with a claim, by which `findChange` knows the folder, or the object store, again. */
  identify(resolved: string, root: string): Promise<string>;
  /** Says how the place differs from the one that was claimed. Undefined if it is the same. */
  findChange(claim: Omit<Claim, 'identity'> & { readonly identity: string | null }): Promise<string | undefined>;
  /** In an object store, a directory exists if it is a bucket or has a key below it. On Azure it may also be empty. */
  directoryExists(directory: string, options?: Cancellable): Promise<boolean>;
  /** True if no file or link lies at or below the location, which need not exist. Directory markers do not count. */
  isEmpty(directory: string, options?: Cancellable): Promise<boolean>;
  /** The direct children, in no order. A missing directory is `not-found`. */
  list(directory: string, options?: Cancellable): Promise<DirectoryEntry[]>;
  /**
   * Every file, link and directory marker below a directory, in batches of at most 1,000 and in no order. A
   * missing directory has none. Links are not followed. Deleting a batch before asking for the next is safe.
   */
  walk(directory: string, options?: Cancellable): AsyncIterable<FileEntry[]>;
  /** Undefined if there is no such file. */
  stat(file: string, options?: Cancellable): Promise<FileInfo | undefined>;
  /** The whole file, or the bytes from `start` up to but not including `end`. */
  read(file: string, options?: Cancellable & ByteRange): Promise<Buffer>;
  /** Writes a new file whole and durably, with its parents. An existing file is `already-exists`. */
  create(file: string, content: Uint8Array | string, options?: CreateOptions): Promise<void>;
  /** Like `create` with `unseen`, for a file too large to hold in memory. A failure leaves no file. */
  createFrom(file: string, content: AsyncIterable<Uint8Array>, options?: Cancellable): Promise<void>;
  /** Makes a local directory and its parents. An object store needs none. With `durable: false`, a power cut may undo it. */
  makeDirectory(directory: string, options?: { readonly durable?: boolean }): Promise<void>;
  /** Removes a file that the caller has just made and that nothing names. Only the ledger's gate deletes any other. */
  discardUnpublished(file: string): Promise<void>;
  close(): void;
}

export interface S3Settings {
  readonly endpoint?: string;
  /** Other addresses of the same store, such as an earlier one, or the one that another server uses. */
  readonly otherEndpoints?: readonly string[];
  readonly region?: string;
  readonly accessKeyId?: string;
  readonly secretAccessKey?: string;
  /** Defaults to true when an endpoint is set. */
  readonly pathStyle?: boolean;
  /** Whether the server signs the requests of Iceberg clients with its own keys. */
  readonly remoteSigning?: boolean;
  /** Milliseconds that one request may take. */
  readonly timeout?: number;
}
