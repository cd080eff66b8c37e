import type { S3Settings } from './storage.js';

interface AwsClientSettings {
  readonly region: string;
  /** Undefined leaves them to the SDK's own chain. */
  readonly credentials: { readonly accessKeyId: string; readonly secretAccessKey: string } | undefined;
}

async function regionOfProfile(): Promise<string | undefined> {
  const { getProfileName, loadSharedConfigFiles } = await import('@smithy/core/config');
  const { configFile, credentialsFile } = await loadSharedConfigFiles();
  const profile = getProfileName({});
  return configFile[profile]?.region || credentialsFile[profile]?.region;
}

export async function awsClientSettings(settings: S3Settings): Promise<AwsClientSettings> {
  const { region, accessKeyId, secretAccessKey } = settings;
  const { AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  return {
    region: region || AWS_REGION || AWS_DEFAULT_REGION || (await regionOfProfile()) || 'us-east-1',
    credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey } : undefined,
  };
}

/** The endpoint that the SDK will use. Undefined for AWS. */
export function effectiveEndpoint({ endpoint }: S3Settings): string | undefined {
  return endpoint ?? (process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL || undefined);
}

export function isAws(endpoint: string | undefined): boolean {
  return (
    endpoint === undefined || (URL.canParse(endpoint) && /\.amazonaws\.com(\.cn)?$/.test(new URL(endpoint).hostname))
  );
}
