#pragma once

#include <string_view>

namespace portico::openapi {

/// What the document says whichever models serve. `write_document` fills in the rest.
inline constexpr std::string_view fixed_part = R"json({
"openapi": "3.1.0",
"info": {
  "title": "Portico",
  "description": "The models that this server has loaded, each in its default version. Every port takes gRPC too."
},
"security": [{"key": []}],
"paths": {
  "/v2": {"get": {
    "operationId": "getServer", "tags": ["Server"], "summary": "Describe the server",
    "responses": {"200": {"description": "Success", "content": {"application/json": {"schema": {
      "type": "object", "required": ["name", "version", "extensions"],
      "properties": {
        "name": {"type": "string"},
        "version": {"type": "string"},
        "extensions": {"type": "array", "items": {"type": "string"}}}}}}}}}},

  "/v2/health/live": {"get": {
    "operationId": "getLive", "tags": ["Server"], "summary": "Whether the server runs", "security": [],
    "responses": {"200": {"description": "It does", "content": {"application/json": {"schema": {
      "type": "object", "required": ["live"], "properties": {"live": {"type": "boolean"}}}}}}}}},

  "/v2/health/ready": {"get": {
    "operationId": "getReady", "tags": ["Server"], "summary": "Whether the server should get requests", "security": [],
    "responses": {
      "200": {"description": "It should",
              "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Readiness"}}}},
      "503": {"description": "It is starting or stopping",
              "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Readiness"}}}}}}},

  "/v1/models": {"get": {
    "operationId": "listModels", "tags": ["Server"], "summary": "List the models",
    "responses": {"200": {"description": "Success", "content": {"application/json": {"schema": {
      "type": "object", "required": ["object", "data", "models"],
      "properties": {
        "object": {"type": "string", "const": "list"},
        "data": {"description": "Those that serve", "type": "array", "items": {
          "type": "object", "required": ["id", "object", "created", "owned_by"],
          "properties": {
            "id": {"type": "string"},
            "object": {"type": "string", "const": "model"},
            "created": {"type": "integer"},
            "owned_by": {"type": "string"}}}},
        "models": {"description": "All names", "type": "array", "items": {"type": "string"}}}}}}}}}},

  "/v1/embeddings": {"post": {
    "operationId": "createEmbeddings", "tags": ["Text"], "summary": "Turn texts into vectors",
    "requestBody": {"required": true, "content": {"application/json": {"schema": {
      "type": "object", "required": ["model", "input"],
      "properties": {
        "model": {"type": "string"},
        "input": {"anyOf": [
          {"type": "string"},
          {"type": "array", "minItems": 1, "maxItems": 2048, "items": {"type": "string"}},
          {"$ref": "#/components/schemas/TokenIds"},
          {"type": "array", "minItems": 1, "maxItems": 2048, "items": {"$ref": "#/components/schemas/TokenIds"}}]},
        "encoding_format": {"type": "string", "enum": ["float", "base64"], "default": "float"},
        "dimensions": {"description": "Keeps only the first ones", "type": "integer", "minimum": 1},
        "truncate": {"$ref": "#/components/schemas/Truncate"}}}}}},
    "responses": {"200": {"description": "Success", "content": {"application/json": {"schema": {
      "type": "object", "required": ["object", "data", "model", "usage"],
      "properties": {
        "object": {"type": "string", "const": "list"},
        "data": {"type": "array", "items": {
          "type": "object", "required": ["object", "index", "embedding"],
          "properties": {
            "object": {"type": "string", "const": "embedding"},
            "index": {"type": "integer", "minimum": 0},
            "embedding": {"anyOf": [
              {"type": "array", "items": {"type": "number"}},
              {"description": "Little-endian FP32", "type": "string", "contentEncoding": "base64"}]}}}},
        "model": {"type": "string"},
        "usage": {"$ref": "#/components/schemas/Usage"}}}}}}}}},

  "/v1/rerank": {"post": {
    "operationId": "rerankDocuments", "tags": ["Text"], "summary": "Order documents by their relevance to a query",
    "requestBody": {"required": true, "content": {"application/json": {"schema": {
      "type": "object", "required": ["model", "query", "documents"],
      "properties": {
        "model": {"type": "string"},
        "query": {"type": "string"},
        "documents": {"type": "array", "minItems": 1, "maxItems": 10000,
                      "items": {"anyOf": [{"type": "string"}, {"$ref": "#/components/schemas/Document"}]}},
        "top_n": {"type": "integer", "minimum": 1},
        "return_documents": {"type": "boolean", "default": false},
        "truncate": {"$ref": "#/components/schemas/Truncate"}}}}}},
    "responses": {"200": {"description": "Success", "content": {"application/json": {"schema": {
      "type": "object", "required": ["results", "model", "usage"],
      "properties": {
        "results": {"description": "The most relevant first", "type": "array", "items": {
          "type": "object", "required": ["index", "relevance_score"],
          "properties": {
            "index": {"type": "integer", "minimum": 0},
            "relevance_score": {"type": "number", "minimum": 0, "maximum": 1},
            "document": {"$ref": "#/components/schemas/Document"}}}},
        "model": {"type": "string"},
        "usage": {"$ref": "#/components/schemas/Usage"}}}}}}}}}
},
"components": {
  "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
  "responses": {
    "Refusal": {"description": "The cause and, where there is one, the remedy", "content": {"application/json": {
      "schema": {"type": "object", "required": ["error"], "properties": {"error": {"anyOf": [
        {"type": "string"},
        {"type": "object", "required": ["message", "type"], "properties": {
          "message": {"type": "string"},
          "type": {"type": "string"},
          "param": {"type": ["string", "null"]},
          "code": {"type": ["string", "null"]}}}]}}}}}}},
  "schemas": {
    "Datatype": {"type": "string", "enum": []},
    "Float": {"anyOf": [
      {"type": "number"},
      {"description": "The bare word NaN, Infinity or -Infinity, which has no JSON type. Strict parsers refuse it",
       "not": {"type": ["number", "string", "boolean", "null", "array", "object"]}}]},
    "Bytes": {"anyOf": [
      {"type": "string"},
      {"type": "object", "required": ["b64"], "additionalProperties": false,
       "properties": {"b64": {"type": "string", "contentEncoding": "base64"}}}]},
    "Parameters": {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean"]}},
    "Readiness": {
      "type": "object", "required": ["ready"], "properties": {"name": {"type": "string"}, "ready": {"type": "boolean"}}},
    "ModelMetadata": {
      "type": "object", "required": ["name", "versions", "platform", "inputs", "outputs"],
      "properties": {
        "name": {"type": "string"},
        "versions": {"type": "array", "items": {"type": "string"}},
        "platform": {"type": "string"},
        "inputs": {"type": "array", "items": {"$ref": "#/components/schemas/TensorMetadata"}},
        "outputs": {"type": "array", "items": {"$ref": "#/components/schemas/TensorMetadata"}}}},
    "TensorMetadata": {
      "type": "object", "required": ["name", "datatype", "shape"],
      "properties": {
        "name": {"type": "string"},
        "datatype": {"$ref": "#/components/schemas/Datatype"},
        "shape": {"description": "A free size is -1", "type": "array", "items": {"type": "integer", "minimum": -1}}}},
    "Prediction": {
      "type": "object", "required": ["label", "index", "score"],
      "properties": {
        "label": {"type": ["string", "null"]},
        "index": {"type": "integer", "minimum": 0},
        "score": {"$ref": "#/components/schemas/Float"}}},
    "Predictions": {
      "description": "In answer to `top`: the best classes, in a list for each row", "type": "array",
      "items": {"anyOf": [{"$ref": "#/components/schemas/Prediction"}, {"$ref": "#/components/schemas/Predictions"}]}},
    "Detections": {
      "description": "A detector's answer to bare pictures: a list for each", "type": "array",
      "items": {"type": "array", "items": {
        "allOf": [{"$ref": "#/components/schemas/Prediction"}],
        "required": ["box"],
        "properties": {"box": {
          "description": "Left, top, right and bottom, in the picture's pixels",
          "type": "array", "minItems": 4, "maxItems": 4, "items": {"$ref": "#/components/schemas/Float"}}}}}},
    "TokenIds": {
      "description": "From the model's own tokenizer, with its special tokens",
      "type": "array", "minItems": 1, "items": {"type": "integer", "minimum": 0}},
    "Document": {"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}},
    "Truncate": {"description": "With false, a text that is too long for the model is refused", "type": "boolean"},
    "Usage": {
      "type": "object", "required": ["prompt_tokens", "total_tokens"],
      "properties": {"prompt_tokens": {"type": "integer"}, "total_tokens": {"type": "integer"}}}}
}})json";

}  // namespace portico::openapi
