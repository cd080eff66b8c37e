import {
  type Column,
  GetDatabaseCommand,
  GetDatabasesCommand,
  GetPartitionsCommand,
  GetTableCommand,
  GetTablesCommand,
  GlueClient,
  GlueServiceException,
  type StorageDescriptor,
} from '@aws-sdk/client-glue';
import { EMPTY_STORAGE } from '../../formats/hive/storage.js';
import { invalid, messageOf, unavailable, unsupported } from '../../model/errors.js';
import { nonBlank } from '../../model/properties.js';
import type { HiveColumn, HiveStorage } from '../../thrift/structs.js';
import type { SourceCatalog } from './source.js';

const PARTITIONS_PER_CALL = 1000;
const TIMEOUTS = { connectionTimeout: 10_000, socketTimeout: 120_000 };

function columnsOf(columns: readonly Column[] = []): HiveColumn[] {
  return columns.map(({ Name = '', Type = '', Comment }) => ({ name: Name, type: Type, comment: Comment }));
}

function storageOf(sd: StorageDescriptor = {}): HiveStorage {
  const { Name: name, SerializationLibrary: serializationLib, Parameters: parameters = {} } = sd.SerdeInfo ?? {};
  return {
    ...EMPTY_STORAGE,
    cols: columnsOf(sd.Columns),
    location: sd.Location,
    inputFormat: sd.InputFormat,
    outputFormat: sd.OutputFormat,
    compressed: sd.Compressed ?? false,
    numBuckets: sd.NumberOfBuckets || -1,
    serdeInfo: { name, serializationLib, parameters },
    bucketCols: sd.BucketColumns ?? [],
    sortCols: (sd.SortColumns ?? []).map((each) => ({ col: each.Column, order: each.SortOrder })),
    parameters: sd.Parameters ?? {},
    storedAsSubDirectories: sd.StoredAsSubDirectories ?? false,
  };
}

/** The credentials, and any other endpoint than Amazon's, come from the environment, as for the `aws` command. */
export function openGlue(label: string, region: string, CatalogId: string | undefined): SourceCatalog {
  const client = new GlueClient({ region, maxAttempts: 5, requestHandler: TIMEOUTS });

  function fail(error: unknown): never {
    if (error instanceof GlueServiceException && error.$fault === 'client') {
      throw invalid(`${label} answered ${error.name}: ${error.message}`);
    }
    throw unavailable(`Cannot read ${label}: ${messageOf(error)}`, error);
  }

  async function* pages<Page extends { NextToken?: string }>(read: (token?: string) => Promise<Page>) {
    let token: string | undefined;
    do {
      const page = await read(token).catch(fail);
      if (page.NextToken && page.NextToken === token) throw unavailable(`${label} gave the same page twice`);
      token = page.NextToken;
      yield page;
    } while (token);
  }

  return {
    async schemas() {
      const found: string[][] = [];
      for await (const page of pages((NextToken) => client.send(new GetDatabasesCommand({ CatalogId, NextToken })))) {
        for (const { Name = '' } of page.DatabaseList ?? []) found.push([Name]);
      }
      return found;
    },
    async schema([Name]) {
      const { Database } = await client.send(new GetDatabaseCommand({ CatalogId, Name })).catch(fail);
      const location = nonBlank(Database?.LocationUri);
      return {
        comment: nonBlank(Database?.Description),
        properties: { ...Database?.Parameters, ...(location && { location }) },
      };
    },
    async names([DatabaseName]) {
      const names: string[] = [];
      const read = (NextToken?: string) => client.send(new GetTablesCommand({ CatalogId, DatabaseName, NextToken }));
      for await (const page of pages(read)) for (const { Name = '' } of page.TableList ?? []) names.push(Name);
      return names;
    },
    async table([DatabaseName], Name) {
      const { Table: table } = await client.send(new GetTableCommand({ CatalogId, DatabaseName, Name })).catch(fail);
      if (!table || table.TargetTable) throw unsupported('It is a link to a table elsewhere. Import that catalog');
      if (table.Parameters?.['projection.enabled']?.toLowerCase() === 'true') {
        throw unsupported(
          'Athena works out its partitions, so Glue does not have them. Add it with: lakewarden table add',
        );
      }
      const tableType = table.TableType ?? 'EXTERNAL_TABLE';
      const parameters = {
        ...(table.Description && { comment: table.Description }),
        // Glue goes by the type, and Hive by this parameter.
        ...(tableType === 'EXTERNAL_TABLE' && { EXTERNAL: 'TRUE' }),
        ...table.Parameters,
      };
      return {
        hive: {
          owner: table.Owner,
          tableType,
          parameters,
          sd: storageOf(table.StorageDescriptor),
          partitionKeys: columnsOf(table.PartitionKeys),
          viewOriginalText: table.ViewOriginalText,
          viewExpandedText: table.ViewExpandedText,
        },
      };
    },
    async *partitions([DatabaseName], TableName) {
      const request = { CatalogId, DatabaseName, TableName, MaxResults: PARTITIONS_PER_CALL };
      for await (const page of pages((NextToken) => client.send(new GetPartitionsCommand({ ...request, NextToken })))) {
        yield (page.Partitions ?? []).map(({ Values = [], CreationTime, StorageDescriptor, Parameters }) => ({
          values: Values,
          createTime: CreationTime && Math.floor(CreationTime.getTime() / 1000),
          sd: StorageDescriptor && storageOf(StorageDescriptor),
          parameters: Parameters,
        }));
      }
    },
    close: () => client.destroy(),
  };
}
