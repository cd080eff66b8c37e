import type { Migration } from '../migration.js';

export const migration: Migration = ({ text }) => [`alter table entities add column origin ${text}`];
