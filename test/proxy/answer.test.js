import { expect, onTestFinished, test, vi } from 'vitest';
import { readAnswer } from '../../src/upload/http/post.ts';

test('an abort leaves no timer to keep a script running, even if the read never settles', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const stop = new AbortController();
  const reading = readAnswer(new Response(new ReadableStream()), { onText() {}, signal: stop.signal }, 60_000);
  expect(vi.getTimerCount()).toBe(1);
  stop.abort('done');
  await expect(reading).rejects.toBe('done');
  expect(vi.getTimerCount()).toBe(0);
});
