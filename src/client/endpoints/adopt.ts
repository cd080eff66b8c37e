import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import { existedField, ifNotExistsField, nameField, propertiesField, warningsField } from '../fields.js';

export const ADOPTED_FORMATS = ['parquet', 'orc', 'csv', 'json', 'text', 'lance', 'delta', 'hudi', 'iceberg'] as const;

export const adoptEndpoints = {
  addTable: endpoint({
    method: 'POST',
    path: '/tables/:name/add',
    summary: 'Adopt a folder, a bucket prefix or an Iceberg metadata file as an external table',
    input: z.object({
      name: nameField,
      location: z.string(),
      format: z.enum(ADOPTED_FORMATS).optional(),
      columns: z.string().optional().describe("Such as 'id long, name string'"),
      partitionBy: z.string().optional().describe("Partition keys with optional types, such as 'dt date, region'"),
      comment: z.string().optional(),
      properties: propertiesField.optional(),
      ifNotExists: ifNotExistsField,
      dryRun: z.boolean().optional().describe('Report what would be added, and change nothing'),
    }),
    output: z.object({
      name: z.string(),
      dryRun: z.boolean(),
      existed: existedField,
      format: z.string(),
      location: z.string(),
      columns: z.array(z.object({ name: z.string(), type: z.string(), nullable: z.boolean() })),
      partitionedBy: z.array(z.string()).describe('Columns, or transforms such as day(ts)'),
      partitionCount: z.int().optional().describe('For a partitioned table of plain files'),
      properties: propertiesField,
      skipped: z.array(z.object({ path: z.string(), reason: z.string() })).describe('The first 1,000'),
      skippedCount: z.int(),
      warnings: warningsField,
      duckdb: z.string().optional().describe('SQL that reads the table in DuckDB, if it can read the format'),
    }),
  }),
  getTableQuery: endpoint({
    method: 'GET',
    path: '/tables/:name/query',
    summary: "Sample a table's files, and give SQL that reads them directly with the catalog's types",
    input: z.object({ name: nameField }),
    output: z.object({ duckdb: z.string().optional().describe('Absent for Iceberg, Hudi and ORC') }),
  }),
};
