// Package learn holds what all supervised methods share: turning a table into features,
// dividing its rows for testing, and scoring predictions.
//
// [Select] gives the columns of an input their [Roles], and reads them as [Examples].
// A method calls [Prepare] on its [Examples], and gets an [Encoder] and the encoded [Rows].
// It keeps the encoder in its [Model], whose Predict encodes other tables in the same way.
// [Train] then fits and tests any [Method], and chooses among its candidates. Its parts are
// [Holdout], [Folds], [Evaluate] and [CrossValidate].
package learn
