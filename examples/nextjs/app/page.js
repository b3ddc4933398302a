'use client';

import 'pg-copy-wasm/widget';
import { useState } from 'react';

const fields = {
  email: { label: 'Email address', aliases: ['Mail'] },
  name: { label: 'Name' },
  status: { label: 'Status' },
};

export default function Page() {
  const [imported, setImported] = useState(0);
  const count = ({ detail }) => detail.dryRun || setImported((before) => before + detail.result.loaded);
  return (
    <main>
      <h1>Import contacts</h1>
      <p>
        <a href="/login">Sign in</a> first. Imported so far: {imported}.
      </p>
      <pg-copy-upload gateway="/api/pgcopy" table="contacts" fields={fields} oncomplete={count} />
    </main>
  );
}
