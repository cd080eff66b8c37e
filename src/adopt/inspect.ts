import { isFileFormat } from '../formats/hive/scheme.js';
import { capitalize, invalid } from '../model/errors.js';
import { joinLocation, parentLocation } from '../model/location.js';
import { addTableCommands, listed } from './commands.js';
import { isIcebergMetadata, isKeyed, markedFolder, readFolder, type Source, type TableMark } from './folder.js';
import { type Finding, inspectPlainFiles } from './plain-files.js';
import type { Target } from './shape.js';
import { icebergCandidates, inspectDelta, inspectHudi, inspectLance } from './table-folders.js';

/** What the user said about a folder. Here the format may be any that can be adopted. */
export type Subject = Omit<Target, 'format'> & { readonly format?: string };

/** Refuses flags that a table's own metadata would overrule. */
export function checkNothingToInfer({ root, format, keys, columns }: Subject, mark: TableMark): void {
  const table = `${root} is a table in the ${capitalize(mark)} format`;
  if (format !== undefined && format !== mark) {
    throw invalid(
      `${table}, not ${format}. Its files alone would also give rows that were deleted. Leave out --format`,
    );
  }
  if (keys) throw invalid(`${table}, whose metadata gives its partitioning. Leave out --partition-by`);
  if (columns && mark !== 'hudi') throw invalid(`${table}, whose metadata gives its columns. Leave out --columns`);
}

/** A partition or the `data` folder of a table with metadata also holds rows that were deleted or never committed. */
async function refuseIfPartOfTable(source: Source, { name, root }: Subject, mayRead: MayRead): Promise<void> {
  for (let inner = root, outer = parentLocation(root); outer; inner = outer, outer = parentLocation(outer)) {
    const leaf = inner.slice(inner.lastIndexOf('/') + 1);
    if (!(isKeyed(leaf) || leaf === 'data') || !(await mayRead(outer))) return;
    // The server may be allowed to list the table's folder and nothing above it.
    const folder = await readFolder(source, outer).catch(() => undefined);
    const [mark] = folder?.marks ?? [];
    if (folder && mark) {
      const commands = addTableCommands(name, outer, await markedFolder(source, outer, folder));
      throw invalid(`${root} is part of a ${capitalize(mark)} table. Add all of it:${listed(commands)}`);
    }
  }
}

type MayRead = (location: string) => Promise<boolean>;

/** Works out what table a folder is. It only reads. */
export async function inspectFolder(source: Source, subject: Subject, mayRead: MayRead): Promise<Finding> {
  const { name, root, format } = subject;
  const top = await readFolder(source, root);
  if (top.files.some(isIcebergMetadata) && root.endsWith('/metadata'))
    throw await icebergCandidates(source, name, root);
  const marks = top.marks.some((mark) => mark === format) ? top.marks.filter((mark) => mark === format) : top.marks;
  const [mark] = marks;
  if (marks.length > 1) {
    const commands = addTableCommands(name, root, await markedFolder(source, root, top));
    throw invalid(`${root} holds metadata of ${marks.join(' and ')}. Say which its writers use:${listed(commands)}`);
  }
  if (mark === undefined) {
    if (format !== undefined && !isFileFormat(format)) throw invalid(`${root} holds no ${capitalize(format)} metadata`);
    await refuseIfPartOfTable(source, subject, mayRead);
    return inspectPlainFiles(source, { ...subject, format }, top);
  }
  if (mark === 'paimon') throw invalid(`${root} is a native Paimon table, with snapshots, and those are not supported`);
  checkNothingToInfer(subject, mark);
  const target = { ...subject, format: undefined };
  if (mark === 'iceberg') throw await icebergCandidates(source, name, joinLocation(root, 'metadata'));
  if (mark === 'hudi') return inspectHudi(source, target, top);
  return mark === 'delta' ? inspectDelta(source, target) : inspectLance(source, target);
}
