import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { tempFolder } from '../support/database.js';
import { scriptedServer } from './scripted-server.js';

/**
 * Stands in for Google's Security Token Service, with a key file that signs in there. It issues the token `own` to
 * the server, and `narrowed` in exchange for that. `narrow` writes the second answer.
 */
export async function mockGoogleTokens(narrow = (_asked) => [200, { access_token: 'narrowed', expires_in: 3000 }]) {
  const exchanges = [];
  const { endpoint } = await scriptedServer([
    (response, { body }) => {
      const asked = Object.fromEntries(new URLSearchParams(body));
      if (asked.subject_token === 'own') exchanges.push(asked);
      const [status, answer] =
        asked.subject_token === 'own' ? narrow(asked) : [200, { access_token: 'own', expires_in: 3600 }];
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
    },
  ]);
  const folder = await tempFolder();
  const [keyFile, file] = [join(folder, 'key.json'), join(folder, 'identity')];
  await writeFile(file, 'dummy');
  await writeFile(
    keyFile,
    JSON.stringify({
      type: 'external_account',
      // It names no project, which the library would look up at Google.
      audience: 'tests',
      subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
      token_url: `${endpoint}/v1/token`,
      credential_source: { file },
    }),
  );
  return { exchanges, settings: { keyFile, downscoping: { enabled: true, endpoint } } };
}
