CREATE TABLE articles (
    id           BIGINT PRIMARY KEY,
    title        VARCHAR(200) NOT NULL,
    view_count   BIGINT NOT NULL DEFAULT 0,
    unique_count BIGINT NOT NULL DEFAULT 0,
    like_count   BIGINT NOT NULL DEFAULT 0,
    updated_at   TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
    INDEX (view_count)
);

INSERT INTO articles (id, title) VALUES (1, 'Counting views'), (2, 'Counting likes'), (3, 'Counting stock');
