-- The sample company's orders. `make examples/orders.db` builds the database.
CREATE TABLE orders (
    id TEXT PRIMARY KEY,
    customer TEXT NOT NULL,
    model TEXT NOT NULL,
    quantity INTEGER NOT NULL,
    total INTEGER NOT NULL, -- US dollars
    status TEXT NOT NULL,
    shipped_on TEXT
);
INSERT INTO orders VALUES
    ('A-1001', 'ada', 'X200', 2, 998, 'delivered', '2026-11-03'),
    ('A-1002', 'ada', 'X400', 1, 899, 'shipped', '2026-12-18'),
    ('A-1003', 'bo', 'X100', 10, 3490, 'processing', NULL),
    ('A-1004', 'bo', 'X200', 1, 499, 'cancelled', NULL),
    ('A-1005', 'cy', 'X400', 3, 2697, 'delivered', '2026-10-27');
