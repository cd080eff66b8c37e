import type { Iceberg } from '../iceberg.js';
import type { IcebergCore } from '../services.js';

export type UpkeepServices = Pick<IcebergCore, 'catalog' | 'db' | 'storage' | 'log'> & { readonly iceberg: Iceberg };
