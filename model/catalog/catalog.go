// Package catalog loads a saved model of any kind. It stands apart from package model since it imports every method.
package catalog

import (
	"fmt"

	"github.com/quarry/quarry/boost"
	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/decompose"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/recommend"
	"github.com/quarry/quarry/regress"
	"github.com/quarry/quarry/topic"
)

// readers holds the type of each kind of model. A kind is the name of the command that saves it.
var readers = map[string]func(*model.File) (model.Model, error){
	"kmeans": readAs[cluster.Model],
	"canopy": readAs[cluster.Model],
	"gmm":    readAs[cluster.Mixture],
	"pca":    readAs[decompose.Projection],
	"ica":    readAs[decompose.Projection],
	"topics": readAs[topic.Saved],
	"bayes":  readAs[classify.Bayes],
	"knn":    readAs[classify.KNN],
	"logreg": readAs[classify.Linear],
	"svm":    readAs[classify.Linear],
	"mlp":    readAs[classify.MLP],
	"boost":  readAs[boost.Model],
	"linreg": readAs[regress.Linear],

	"recommend": readAs[recommend.Model],
}

// Load reads the model in a file. A supervised one is also a learn.Model.
func Load(path string) (model.Model, error) {
	file, err := model.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(file)
}

// Read is [Load] for a file that is open.
func Read(file *model.File) (model.Model, error) {
	read, known := readers[file.Kind()]
	if !known {
		return nil, fmt.Errorf("%s: what %s saves is not a model that predict can apply", file.Path(), file.Kind())
	}
	return read(file)
}

func readAs[M any, P interface {
	*M
	model.Model
}](file *model.File) (model.Model, error) {
	value, err := model.ReadValue[M](file)
	if err != nil {
		return nil, err
	}
	return P(&value), nil
}
