import { Adopter } from '../../adopt/adopter.js';
import { deltaFormat } from '../../formats/delta/format.js';
import { hudiFormat } from '../../formats/hudi/format.js';
import { handleAdopt } from '../../protocols/warden/adopt.js';
import { handleImport } from '../../protocols/warden/import.js';
import type { Core } from '../core.js';
import type { IcebergServices } from './iceberg.js';
import type { PartitionsServices } from './partitions.js';

/** `table add`, `import`, and the formats that can only be adopted. */
export function setUpAdopt(services: Core & IcebergServices & PartitionsServices): void {
  services.catalog.formats.add(deltaFormat(services.storage), hudiFormat);
  handleAdopt(services.warden, new Adopter(services));
  handleImport(services.warden, services);
}
