// report.js CHROMIUM PAGE [FROM UNTIL]: opens a report, drags the mouse over those seconds of its first chart, and
// prints what the page then shows as JSON.
const {chromium} = require('playwright-core');

(async () => {
  const [executablePath, file, from, until] = process.argv.slice(2);
  const browser = await chromium.launch({executablePath, args: ['--disable-quic', '--no-proxy-server']});
  const page = await browser.newPage({viewport: {width: 1300, height: 1400}});
  const troubles = [];
  page.on('pageerror', error => troubles.push(error.message));
  page.on('console', message => message.type() === 'error' && troubles.push(message.text()));
  page.on('request', request => /^(file|data):/.test(request.url()) || troubles.push(request.url()));
  await page.goto(`file://${file}`);
  if (until) {
    const box = await page.locator('.plot').first().boundingBox();
    const [left, right] = await page.evaluate(times => times.map(time => graphs[0].toDomXCoord(+time)), [from, until]);
    await page.mouse.move(box.x + left, box.y + 60);
    await page.mouse.down();
    await page.mouse.move(box.x + right, box.y + 60, {steps: 4});
    await page.mouse.up();
  }
  console.log(JSON.stringify({
    troubles,
    text: await page.innerText('body'),
    images: await page.locator('img').count(),
    ranges: await page.evaluate(() => graphs.map(graph => graph.xAxisRange())),
    functions: await page.locator('#functions tr:has(td)').allInnerTexts(),
    marked: await page.locator('.node:has(> .finding)').allInnerTexts(),
    means: await page.locator('.legend button').allInnerTexts(),
  }));
  await browser.close();
})();
