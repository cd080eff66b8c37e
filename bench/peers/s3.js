// The requests that each operation makes to S3, counted by a proxy in front of MinIO.
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { startS3Proxy } from '../../test/interop/partitions/s3-proxy.js';
import { defer, median, report, startServer } from '../support.js';
import { applyLoad } from './load.js';
import { prepareWorkload } from './workload.js';

const TARGETS = { load: {}, list: { atMost: 0 }, create: { atMost: 2 }, commit: { atMost: 1 } };

export async function countS3Requests(rounds) {
  const { TEST_S3_ENDPOINT: endpoint, TEST_S3_ACCESS_KEY, TEST_S3_SECRET_KEY } = process.env;
  const [region, credentials] = ['us-east-1', { accessKeyId: TEST_S3_ACCESS_KEY, secretAccessKey: TEST_S3_SECRET_KEY }];
  const s3 = new S3Client({ endpoint, region, credentials: { ...credentials }, forcePathStyle: true });
  defer(() => s3.destroy());
  const Bucket = `peers-${Date.now()}`;
  await s3.send(new CreateBucketCommand({ Bucket }));
  const proxy = await startS3Proxy(endpoint);
  defer(proxy.close);
  // Measuring usage would add its listings to the counts.
  const server = await startServer({
    usage: { rate: 0 },
    storage: { s3: { ...credentials, region, endpoint: proxy.endpoint } },
  });
  await server.client.alterCatalog({ name: 'main', set: { location: `s3://${Bucket}/main` } });
  const { users, verify } = await prepareWorkload({ url: server.url, root: '/iceberg/v1' });

  for (const [operation, target] of Object.entries(TARGETS)) {
    await applyLoad(server.url, users[operation], 500);
    proxy.requests.length = 0;
    const { rate, latencies, failures } = await applyLoad(server.url, users[operation], rounds * 500);
    if (failures.length > 0) throw new Error(`A ${operation} failed: ${failures[0]}`);
    const detail = `${Math.round(rate)}/s, median ${median(latencies).toPrecision(3)} ms`;
    report(`S3: a ${operation}`, proxy.requests.length / latencies.length, { unit: 'requests', ...target, detail });
  }
  await verify();
  await server.stop();
}
