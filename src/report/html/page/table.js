// A table that sorts, searches and shows its rows a page at a time.

/**
 * @template T
 * @typedef {object} Column One that has nothing for any row is left out.
 * @property {string} title
 * @property {(row: T) => string | Maybe} value What it sorts by.
 * @property {(value: Maybe) => string} [format] Makes it a column of numbers.
 * @property {(row: T) => Child} [draw] In place of the value.
 * @property {boolean} [isName] Takes the room that is left.
 */

/**
 * @template T
 * @typedef {object} TableOptions
 * @property {string?} sortBy A column's title, or null for the order given.
 * @property {number} [pageSize]
 * @property {(row: T) => string} [searchText]
 * @property {(row: T) => void} [choose] What a click on a row does,
 * @property {(row: T) => Child} [expand] or what it unfolds.
 */

/** @template T */
class Table {
  /** @param {Column<T>[]} columns @param {T[]} rows @param {TableOptions<T>} options */
  constructor(columns, rows, options) {
    this.columns = columns.filter(column => rows.map(column.value).some(value => value !== null && value !== ""));
    this.rows = rows;
    this.options = options;
    this.sortColumn = options.sortBy === null ? null :
      this.columns.find(column => column.title === options.sortBy) || this.columns[0];
    this.isDescending = true;
    this.query = "";
    this.shownCount = options.pageSize || 15;
    this.headers = this.columns.map(column =>
      element("th", Table.classOf(column), button(column.title, () => this.sort(column))));
    this.body = element("tbody", "");
    this.footer = element("p", "more faint");
    const head = element("thead", "", element("tr", "", ...this.headers));
    this.node = element("div", "table", element("table", "", head, this.body), this.footer);
    this.update();
  }

  /** @param {Column<any>} column */
  static classOf(column) {
    return column.isName ? "name" : column.format ? "number" : "";
  }

  /** @param {Column<T>} column */
  sort(column) {
    this.isDescending = column === this.sortColumn ? !this.isDescending : !!column.format;
    this.sortColumn = column;
    this.update();
  }

  /**
   * Keeps the rows that have every word of the query.
   * @param {string} query
   */
  search(query) {
    this.query = query;
    this.update();
  }

  matches() {
    const words = this.query.toLowerCase().split(" ").filter(word => word);
    const {searchText = () => ""} = this.options;
    const found = this.rows.filter(row => words.every(word => searchText(row).toLowerCase().includes(word)));
    const {sortColumn} = this;
    if (!sortColumn) return found;
    return found.sort((left, right) => {
      const [a, b] = [left, right].map(row => {
        const value = sortColumn.value(row);
        return typeof value === "string" ? value.toLowerCase() : value;
      });
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return (Number(a > b) - Number(a < b)) * (this.isDescending ? -1 : 1);
    });
  }

  /** @param {T} row */
  drawRow(row) {
    const node = element("tr", "", ...this.columns.map(column => {
      const value = column.value(row);
      const text = typeof value === "string" ? value : (column.format || formatCount)(value);
      return element("td", Table.classOf(column), column.draw ? column.draw(row) : text);
    }));
    const {choose, expand} = this.options;
    if (!choose && !expand) return node;
    const details = element("tr", "details");
    fill(node, {class: "clickable", tabindex: 0}, []);
    node.addEventListener("keydown", event => event.key === "Enter" && node.click());
    node.addEventListener("click", () => {
      if (choose) choose(row);
      if (!expand || details.isConnected) return details.remove();
      setChildren(details, element("td", {colspan: this.columns.length}, expand(row)));
      node.after(details);
    });
    return node;
  }

  update() {
    const found = this.matches();
    const order = this.isDescending ? "descending" : "ascending";
    this.headers.forEach((header, index) =>
      header.setAttribute("aria-sort", this.columns[index] === this.sortColumn ? order : "none"));
    setChildren(this.body, ...found.slice(0, this.shownCount).map(row => this.drawRow(row)));
    const more = button("Show more", () => {
      this.shownCount *= 4;
      this.update();
    });
    const tally = `${formatCount(this.shownCount)} of ${formatCount(found.length)}`;
    if (found.length > this.shownCount) setChildren(this.footer, tally, more);
    else setChildren(this.footer, found.length === 0 && "Nothing matches.");
  }
}
