// A table as a CSV file for a spreadsheet, by the same rules as the command's output.

const FORMULA = /^([\t\r]|\s*[=@＝＠]|\s*[-+－＋](?![\d.,]*([eE][-+]?\d+)?%?\s*$))/;
const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel does not read UTF-8

/** An apostrophe keeps a spreadsheet from running text as a formula. A signed number stays a number. */
function cell(text) {
  const inert = FORMULA.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

export function download(name, rows) {
  const lines = rows.map((row) => `${row.map(cell).join(",")}\r\n`);
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, ...lines], { type: "text/csv" }));
  link.click();
  URL.revokeObjectURL(link.href);
}
