-- Format 1 on a PostgreSQL server, as the code of its time made it.
CREATE EXTENSION IF NOT EXISTS vector SCHEMA public;
CREATE SCHEMA enface;
SET LOCAL search_path = enface, public;
CREATE TABLE state (revision BIGINT NOT NULL, erasures BIGINT NOT NULL);
INSERT INTO state VALUES (0, 0);
CREATE TABLE people (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name TEXT NOT NULL UNIQUE, photos INTEGER NOT NULL, consent TEXT, expires TEXT,
    revision BIGINT NOT NULL);
CREATE INDEX people_by_expiry ON people (expires, photos);
CREATE TABLE heads (
    person BIGINT PRIMARY KEY REFERENCES people ON DELETE CASCADE, points BYTEA NOT NULL,
    checksum BIGINT NOT NULL);
CREATE TABLE photos (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, person BIGINT NOT NULL REFERENCES people ON DELETE CASCADE, fingerprint BYTEA NOT NULL,
    checksum BIGINT NOT NULL, points BYTEA NOT NULL, picture BYTEA NOT NULL, UNIQUE (person, fingerprint));
CREATE TABLE templates (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, person BIGINT NOT NULL REFERENCES people ON DELETE CASCADE, model TEXT NOT NULL,
    checksum BIGINT NOT NULL, numbers BYTEA NOT NULL, UNIQUE (person, model));
CREATE INDEX templates_by_model ON templates (model, person);
CREATE TABLE format (version INTEGER NOT NULL);
INSERT INTO format VALUES (1);
CREATE TABLE keys (
    template BIGINT NOT NULL REFERENCES templates ON DELETE CASCADE, model TEXT NOT NULL,
    band INTEGER NOT NULL, key halfvec NOT NULL, PRIMARY KEY (template, band));
CREATE INDEX keys_0123456789abcdef_0 ON keys USING hnsw ((key::halfvec(3)) halfvec_ip_ops)
    WHERE model = 'old' AND band = 0;
