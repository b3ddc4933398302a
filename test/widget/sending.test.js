// What the page says while an import runs, and when it cannot know how one ended.
import { expect } from 'vitest';
import { eventually, useDatabase } from '../support/database.js';
import { programs } from '../support/runtimes.js';
import { testWith } from '../support/tools.js';
import { holdAt, openWidget, TRANSPORTS } from '../support/widget.js';

const pg = useDatabase();
const test = testWith('Chromium', programs.chromium);
const SIMPLE = 'sku,name,price\na,Tap,1.50\n';
const count = () => pg.value('SELECT count(*) FROM products');

for (const transport of TRANSPORTS) {
  test(`by ${transport}, a double click imports once, a stall is named, and a reload is asked about`, async () => {
    const { page, pick, see, button, heard, accessible } = await openWidget(pg, { transport });
    const hold = await holdAt(pg, 'a');
    await pick('a.csv', SIMPLE);
    await button('Import').click();
    await button('Cancel').dispatchEvent('click', { detail: 2 });
    await hold.reached();
    await page.evaluate(() => {
      const now = performance.now.bind(performance);
      let skipped = 0;
      setInterval(() => (skipped += 5000), 200);
      performance.now = () => now() + skipped;
    });
    await see('Waiting for the server…');
    await accessible('21 waiting');
    const asking = page.waitForEvent('dialog');
    await page.evaluate(() => void setTimeout(() => location.reload()));
    expect((await asking).type()).toBe('beforeunload');
    await (await asking).dismiss();
    await hold.release();
    await see('1 row imported');
    expect([await count(), (await heard()).complete.length]).toEqual(['1', 1]);
  });

  test(`by ${transport}, rows that may have been stored stay so through later failures`, async () => {
    const { page, site, pick, see, button, accessible } = await openWidget(pg, { transport });
    const { port } = site.server.address();
    site.grant = { allowColumns: '*', onComplete: () => site.server.close() && site.cut() };
    await pick('a.csv', SIMPLE);
    await button('Import').click();
    await see('the rows may or may not have been stored');
    await button('Try again').click();
    await see(
      'The connection to the server failed. Check your network, and try again. The rows of the earlier try may have',
    );
    await accessible('22 may be stored');
    site.server.listen(port, '127.0.0.1');
    await eventually(() => site.server.listening);
    await button('Try again').click();
    await see(/Already exists.*may have been stored/);
    expect([await page.getByText('Nothing was stored').count(), await count()]).toEqual([0, '1']);
  });
}
